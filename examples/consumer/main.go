// Command consumer is a warehouse that hears of orders by webhook. It keeps a list of what to
// pick, and acts on each event once, however often and in whatever order events arrive.
//
//	export ORDERONCE_WEBHOOK_SECRET="whsec_$(openssl rand -base64 32)"
//	go run ./examples/consumer &
//	go run . --demo --webhook-url http://127.0.0.1:8090/webhooks
package main

import (
	"context"
	"flag"
	"log"
	"net/http"
	"os"
	"time"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8090", "the address to listen on")
	file := flag.String("database", "warehouse.db", "the warehouse's own SQLite file")
	flag.Parse()

	w, err := openWarehouse(context.Background(), *file, os.Getenv("ORDERONCE_WEBHOOK_SECRET"))
	if err != nil {
		log.Fatal(err)
	}
	routes := http.NewServeMux()
	routes.Handle("POST /webhooks", w)
	log.Printf("waiting for events at http://%s/webhooks", *listen)
	log.Fatal((&http.Server{Addr: *listen, Handler: routes, ReadTimeout: 30 * time.Second}).ListenAndServe())
}
