package database_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/orderonce/orderonce/internal/database"
	"github.com/orderonce/orderonce/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func open(t *testing.T, location string) *database.DB {
	t.Helper()
	db, err := database.Open(t.Context(), location)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, 10*time.Millisecond)
}

// usesPort waits until a query lands on the server.
func usesPort(t *testing.T, db *database.DB, server *testrig.Server) {
	t.Helper()
	eventually(t, func() bool {
		var port string
		return db.Read.Raw("SELECT @@port").Scan(&port).Error == nil && strings.HasSuffix(server.Addr, ":"+port)
	})
}

func TestSessionSettingsOverrideTheURL(t *testing.T) {
	testrig.EachServerEngine(t, func(t *testing.T, e testrig.Engine) {
		db := open(t, e.NewDatabase(t)+"?autocommit=0&sql_mode=''&wait_timeout=999")
		var got string
		require.NoError(t, db.Read.Raw("SELECT CONCAT_WS(' ', @@autocommit + 0, @@wait_timeout, @@innodb_lock_wait_timeout, @@sql_mode)").Scan(&got).Error)
		assert.Equal(t, "1 10 1 STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION", got)
		assert.False(t, db.Sharded)
	})
}

func TestFailsOverToAPromotedReplicaAndStays(t *testing.T) {
	primary, replica := testrig.MariaDB.StartServer(t), testrig.MariaDB.StartServer(t)
	replica.NewDatabase(t)
	location := strings.Replace(primary.NewDatabase(t), primary.Addr, replica.Addr+","+primary.Addr, 1)

	_, err := database.Open(t.Context(), location)
	require.ErrorContains(t, err, "both take writes")

	require.NoError(t, replica.Exec("SET GLOBAL read_only = ON"))
	db := open(t, location)
	usesPort(t, db, primary)

	primary.Kill()
	eventually(t, db.Down)
	require.Error(t, db.Ping(t.Context()))

	require.NoError(t, replica.Exec("SET GLOBAL read_only = OFF"))
	usesPort(t, db, replica)
	require.False(t, db.Down())
}

func TestFrozenHostFreesItsCallersAndIsLeft(t *testing.T) {
	location := testrig.MariaDB.NewDatabase(t)
	host := testrig.HostOf(t, location)
	first := testrig.NewProxy(t, host)
	db := open(t, strings.Replace(location, host, first.Addr+","+host, 1))
	require.NoError(t, db.Ping(t.Context()))

	first.Hold()
	// Only the change of hosts can end this call, and it may be retried on the new one.
	_ = db.Ping(context.Background())
	eventually(t, func() bool { return db.Ping(t.Context()) == nil })
}

func TestCommitOverASilentConnectionEnds(t *testing.T) {
	location := testrig.MariaDB.NewDatabase(t)
	proxy := testrig.NewProxy(t, testrig.HostOf(t, location))
	tx := open(t, proxy.Route(location)).Write.Begin()
	require.NoError(t, tx.Exec("SET wait_timeout = 3600").Error) // or the server would hang up
	proxy.Once(testrig.Commit, testrig.HoldRequest)
	require.ErrorIs(t, tx.Commit().Error, context.DeadlineExceeded)
}

func TestOpenSaysWhyEachHostFailed(t *testing.T) {
	host, closed := testrig.HostOf(t, testrig.MariaDB.NewDatabase(t)), testrig.Loopback(testrig.FreePort())
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	_, err := database.Open(t.Context(), "mysql://root@"+closed+","+host+"/absent")
	require.ErrorContains(t, err, closed)
	require.ErrorContains(t, err, "check that the server runs")
	require.ErrorContains(t, err, "Unknown database 'absent'; make it")
}

func TestTLSAndSocket(t *testing.T) {
	testrig.EachServerEngine(t, func(t *testing.T, e testrig.Engine) {
		certificate, key := selfSigned(t)
		stranger, _ := selfSigned(t)
		server := e.StartServer(t, "--ssl-ca="+certificate, "--ssl-cert="+certificate, "--ssl-key="+key)
		location := server.NewDatabase(t)
		require.NoError(t, server.Exec("CREATE USER shop@localhost REQUIRE X509", "GRANT ALL ON *.* TO shop@localhost"))
		asShop := strings.Replace(location, "root@", "shop@", 1)

		var cipher struct{ Value string }
		require.NoError(t, open(t, location+"?tls-ca="+certificate).Read.Raw("SHOW STATUS LIKE 'Ssl_cipher'").Scan(&cipher).Error)
		assert.NotEmpty(t, cipher.Value)
		assert.NoError(t, open(t, asShop+"?tls-ca="+certificate+"&tls-cert="+certificate+"&tls-key="+key).Ping(t.Context()))

		for refused, want := range map[string]string{
			location + "?tls=true":            "certificate",
			location + "?tls-ca=" + stranger:  "certificate",
			asShop + "?tls-ca=" + certificate: "Access denied",
			strings.Replace(location, "127.0.0.1", "localhost", 1) + "?tls-ca=" + certificate: "wanted to match localhost",
		} {
			_, err := database.Open(t.Context(), refused)
			assert.ErrorContains(t, err, want, refused)
		}

		bySocket := open(t, strings.Replace(location, server.Addr, "localhost", 1)+"?socket="+server.Socket)
		assert.NoError(t, bySocket.Ping(t.Context()))
	})
}

// selfSigned writes a certificate for 127.0.0.1 that serves as authority, server and client.
func selfSigned(t *testing.T) (certificateFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	return write("CERTIFICATE", certificate), write("PRIVATE KEY", keyBytes)
}
