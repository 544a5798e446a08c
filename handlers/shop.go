package handlers

import "github.com/gin-gonic/gin"

func (s *Server) shopPage(c *gin.Context)     { s.welcomeGuest(c) }
func (s *Server) shopAsset(c *gin.Context)    { s.refuse(c, errNoSuchRoute) }
func (s *Server) clientScript(c *gin.Context) { s.refuse(c, errNoSuchRoute) }
