package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

func importRow(s *session, sh *sheet) error {
	csv := []byte("sku,name,price,stock\n")
	for n := range s.Items {
		csv = fmt.Appendf(csv, "IMPORT-%x,Imported product %d,%d.99,%d\n", scatter(n, 0), n, n%500, n%1000)
	}
	file := filepath.Join(s.dir, "products.csv")
	if err := os.WriteFile(file, csv, 0o600); err != nil {
		return err
	}
	return s.inArena(entry{}, func(a *arena) error {
		for _, label := range []string{"New products", "The same products again"} {
			start := time.Now()
			if _, err := s.output(s.Binary, "products", "import", "--database", a.db.URL, file); err != nil {
				return err
			}
			seconds := time.Since(start).Seconds()
			stored, err := a.db.Count("SELECT COUNT(*) FROM products")
			if err != nil {
				return err
			}
			if imported := stored - len(s.catalogue); imported != s.Items {
				return fmt.Errorf("%d of %d products were imported", imported, s.Items)
			}
			sh.add(label, sample{rate: float64(s.Items) / seconds}, "%s rows in %.2f s, the command's start included", whole(s.Items), seconds)
		}
		return nil
	})
}
