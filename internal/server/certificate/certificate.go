// Package certificate serves a TLS certificate from two files, and follows them when it is renewed.
package certificate

import (
	"bytes"
	"crypto/tls"
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"
)

// Files is a certificate chain and its private key, both in PEM.
type Files struct {
	chainPath, keyPath string
	log                *slog.Logger

	mutex sync.Mutex
	// chain and key are the text from which current was made.
	chain, key []byte
	current    *tls.Certificate
	// problem keeps one failure from being logged for every connection.
	problem string
}

// Load reads the files, which must be a pair.
func Load(chainPath, keyPath string, log *slog.Logger) (*Files, error) {
	f := &Files{chainPath: chainPath, keyPath: keyPath, log: log}
	return f, f.read()
}

// read compares content, since a renewal may keep a file's size and time, or only move a link.
func (f *Files) read() error {
	chain, chainErr := os.ReadFile(f.chainPath)
	key, keyErr := os.ReadFile(f.keyPath)
	if err := errors.Join(chainErr, keyErr); err != nil {
		return err
	}
	if f.current != nil && bytes.Equal(chain, f.chain) && bytes.Equal(key, f.key) {
		return nil
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return err
	}
	f.chain, f.key, f.current = chain, key, &pair
	if expiry := pair.Leaf.NotAfter; time.Now().After(expiry) {
		f.log.Warn("the TLS certificate has expired", "expired_at", expiry)
	} else {
		f.log.Info("read the TLS certificate", "expires_at", expiry)
	}
	return nil
}

// latest keeps to the last good pair while the files are none, as in the middle of a renewal.
func (f *Files) latest() *tls.Certificate {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if err := f.read(); err == nil {
		f.problem = ""
	} else if err.Error() != f.problem {
		f.problem = err.Error()
		f.log.Warn("cannot read the TLS certificate, so the last one stays in use", "error", err)
	}
	return f.current
}

// Config gives each new connection the certificate that the files hold at that moment.
func (f *Files) Config() *tls.Config {
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return f.latest(), nil }}
}

// Expiry is the end of the certificate in use.
func (f *Files) Expiry() time.Time { return f.latest().Leaf.NotAfter }
