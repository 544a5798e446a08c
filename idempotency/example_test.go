package idempotency_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/libtnb/sqlite"
	"gorm.io/gorm"

	"github.com/orderonce/orderonce/idempotency"
)

// A queue delivers each message at least once. Keyed by its ID, each takes effect exactly once.
func Example_queueConsumer() {
	ctx := context.Background()
	db := openExampleDatabase(ctx)
	// Keep answers for longer than the queue can redeliver a message.
	store := idempotency.New(db, idempotency.Options{Retention: idempotency.Forever})

	deliveries := []struct{ id, body string }{{"m-1", "welcome"}, {"m-2", "goodbye"}, {"m-1", "welcome"}}
	for _, message := range deliveries {
		request := idempotency.Request{Scope: "greetings-consumer", Key: message.id, Payload: []byte(message.body)}
		result, err := store.Do(ctx, request, func(tx *gorm.DB) (idempotency.Answer, error) {
			return idempotency.Answer{}, tx.Exec("INSERT INTO greetings VALUES (?)", message.body).Error
		})
		if err != nil {
			continue // not acknowledged, so the queue will deliver it again
		}
		fmt.Println("acknowledge", message.id, "repeat:", result.Replayed)
	}

	var greetings []string
	db.Table("greetings").Pluck("body", &greetings)
	fmt.Println(greetings)
	// Output:
	// acknowledge m-1 repeat: false
	// acknowledge m-2 repeat: false
	// acknowledge m-1 repeat: true
	// [welcome goodbye]
}

func ExampleStore_Do() {
	ctx := context.Background()
	store := idempotency.New(openExampleDatabase(ctx), idempotency.Options{})

	for _, greeting := range []string{"hello", "hello", "changed my mind"} {
		request := idempotency.Request{Scope: "greet user-7", Key: "key-1", Payload: []byte(greeting)}
		result, err := store.Do(ctx, request, func(tx *gorm.DB) (idempotency.Answer, error) {
			return idempotency.Answer{Body: []byte("saved " + greeting)}, tx.Exec("INSERT INTO greetings VALUES (?)", greeting).Error
		})
		if err != nil {
			fmt.Println(err)
			continue
		}
		fmt.Printf("%s, replayed: %t\n", result.Body, result.Replayed)
	}
	// Output:
	// saved hello, replayed: false
	// saved hello, replayed: true
	// the idempotency key was already used for a different request
}

// A consumer that fetches many messages at a time can commit them together.
func ExampleDoBatch() {
	ctx := context.Background()
	store := idempotency.New(openExampleDatabase(ctx), idempotency.Options{})

	var messages []*idempotency.Call[string]
	for i, greeting := range []string{"hello", "", "goodbye"} {
		request := idempotency.Request{Scope: "greetings-consumer", Key: fmt.Sprint("m-", i), Payload: []byte(greeting)}
		messages = append(messages, &idempotency.Call[string]{Request: request, Input: greeting})
	}
	err := idempotency.DoBatch(ctx, store, messages, idempotency.Batch[string]{
		Apply: func(tx *gorm.DB, unanswered []*idempotency.Call[string]) error {
			for _, call := range unanswered {
				if call.Input == "" {
					call.Err = errors.New("nothing to say") // refuses this call alone
				} else if err := tx.Exec("INSERT INTO greetings VALUES (?)", call.Input).Error; err != nil {
					return err
				}
			}
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, call := range messages {
		fmt.Println(call.Key, call.Err)
	}
	// Output:
	// m-0 <nil>
	// m-1 nothing to say
	// m-2 <nil>
}

func openExampleDatabase(ctx context.Context) *gorm.DB {
	db, err := gorm.Open(sqlite.Open(":memory:"))
	if err == nil {
		err = errors.Join(idempotency.Migrate(ctx, db), db.Exec("CREATE TABLE greetings (body TEXT)").Error)
	}
	if err != nil {
		log.Fatal(err)
	}
	return db
}
