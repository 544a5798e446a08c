package cmd

type productsCommand struct{}
