package database

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
)

const defaultPoolSize = 32

// The URL parser's own errors would repeat the password.
var errMalformedURL = errors.New("the database URL must look like mysql://user:password@host:3306/name, " +
	"with commas between several hosts and any of @ / ? # % in the password percent-encoded")

// hostList splits a URL around its hosts, because net/url takes only one.
var hostList = regexp.MustCompile(`^(mysql://(?:[^/?#]*@)?)([^/?#]*)(/.*)$`)

// parseMySQLURL returns the driver's settings for each host, in the URL's order.
func parseMySQLURL(location string) (configs []*mysql.Config, poolSize int, err error) {
	parts := hostList.FindStringSubmatch(location)
	if parts == nil {
		return nil, 0, errMalformedURL
	}
	hosts := strings.Split(parts[2], ",")
	for _, host := range hosts {
		address, err := url.Parse(parts[1] + host + parts[3])
		if err != nil || len(address.Path) < 2 || strings.Contains(address.Path[1:], "/") || address.Fragment != "" {
			return nil, 0, errMalformedURL
		}
		options, err := url.ParseQuery(address.RawQuery)
		if err != nil {
			return nil, 0, errMalformedURL
		}
		if options.Has("socket") && (len(hosts) > 1 || host != "" && host != "localhost") {
			return nil, 0, errors.New("a database URL with a socket names no other host: mysql://user:password@localhost/name?socket=/path")
		}
		poolSize, err = strconv.Atoi(cmp.Or(takeOption(options, "pool"), strconv.Itoa(defaultPoolSize)))
		if err != nil || poolSize < 1 {
			return nil, 0, errors.New("the database URL's pool must be a number of connections, 1 or more")
		}
		config, err := hostConfig(address, options)
		if err != nil {
			return nil, 0, err
		}
		configs = append(configs, config)
	}
	return configs, poolSize, nil
}

func hostConfig(address *url.URL, options url.Values) (*mysql.Config, error) {
	socket := takeOption(options, "socket")
	if socket == "" && address.Hostname() == "" {
		return nil, errMalformedURL
	}
	ownTLS, err := takeTLSFiles(options)
	if err != nil {
		return nil, err
	}
	// What remains of the options is the driver's.
	host := net.JoinHostPort(cmp.Or(address.Hostname(), "localhost"), cmp.Or(address.Port(), "3306"))
	config, err := mysql.ParseDSN("tcp(" + host + ")/?" + options.Encode())
	if err != nil {
		return nil, fmt.Errorf("the database URL's options: %w", err)
	}
	if socket != "" {
		config.Net, config.Addr = "unix", socket
	}
	if ownTLS != nil {
		ownTLS.ServerName, _, _ = net.SplitHostPort(host)
		config.TLS = ownTLS
	}
	config.User = address.User.Username()
	config.Passwd, _ = address.User.Password()
	config.DBName = strings.TrimPrefix(address.Path, "/")
	config.Timeout = cmp.Or(config.Timeout, 2*time.Second)
	config.Logger = &mysql.NopLogger{}
	// Behind one name, a demoted primary is only left by connecting again.
	config.RejectReadOnly = true

	// The service's SQL relies on these, whatever the URL says.
	config.InterpolateParams, config.ParseTime, config.Loc, config.ClientFoundRows = true, true, time.UTC, false
	return config, config.Apply(mysql.Charset("utf8mb4", ""))
}

// takeTLSFiles loads a private authority and a client certificate. It returns nil if the URL names neither.
func takeTLSFiles(options url.Values) (*tls.Config, error) {
	authority, certificate, key := takeOption(options, "tls-ca"), takeOption(options, "tls-cert"), takeOption(options, "tls-key")
	if authority+certificate+key == "" {
		return nil, nil
	}
	if mode := takeOption(options, "tls"); mode != "" && mode != "true" {
		return nil, errors.New("the database URL's tls-ca, tls-cert and tls-key mean verified TLS, so tls must be true or left out")
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if authority != "" {
		pem, err := os.ReadFile(authority)
		if err != nil {
			return nil, fmt.Errorf("the database URL's tls-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("the database URL's tls-ca: %s holds no PEM certificate", authority)
		}
	}
	if certificate+key != "" {
		pair, err := tls.LoadX509KeyPair(certificate, key)
		if err != nil {
			return nil, fmt.Errorf("the database URL's tls-cert and tls-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func takeOption(options url.Values, name string) string {
	defer options.Del(name)
	return options.Get(name)
}
