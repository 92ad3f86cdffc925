// Package storetest gives tests a database of their own.
package storetest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Postgres returns the URL of an empty schema on the server that
// SPARKDIAG_TEST_POSTGRES names, and skips the test if there is none.
func Postgres(t testing.TB) string {
	t.Helper()
	server := os.Getenv("SPARKDIAG_TEST_POSTGRES")
	if server == "" {
		t.Skip("SPARKDIAG_TEST_POSTGRES is not set")
	}
	schema := "test_" + strings.ToLower(rand.Text())
	exec := func(statement string) {
		ctx := context.Background()
		conn, err := pgx.Connect(ctx, server)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close(ctx)
		if _, err := conn.Exec(ctx, statement); err != nil {
			t.Fatal(err)
		}
	}
	exec("CREATE SCHEMA " + schema)
	t.Cleanup(func() { exec("DROP SCHEMA " + schema + " CASCADE") })

	u, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	query := u.Query()
	query.Set("search_path", schema)
	u.RawQuery = query.Encode()
	return u.String()
}
