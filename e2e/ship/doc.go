// Package ship tests what an operator gets: the running binary, its packages and the files in deploy.
package ship
