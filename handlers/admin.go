package handlers

// staffRoutes adds the admin pages.
func (s *Server) staffRoutes() {}
