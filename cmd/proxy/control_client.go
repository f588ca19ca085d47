package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/planwright/planwright/internal/admin"
	"github.com/planwright/planwright/internal/admin/tokenfile"
	"github.com/planwright/planwright/internal/settings"
)

// adminClient calls a running proxy's API for one command.
type adminClient struct {
	ctx    context.Context
	http   http.Client
	base   url.URL
	token  string
	out    io.Writer
	asJSON bool
}

func newAdminClient(command *cobra.Command) (*adminClient, error) {
	loaded, err := loadSettings(command)
	if err != nil {
		return nil, err
	}
	named := func(flag string) bool { return command.Flag(flag).Changed }
	if named("store") && named("admin") {
		return nil, errors.New("give either --admin or --store")
	}
	client, err := newProxyClient(command, loaded)
	// A store in the settings is used only where no proxy of this machine could be.
	if loaded.Dispatch.Store.URL != "" && (named("store") || !named("admin") && (err != nil || client.token == "")) {
		return newStoreClient(command, loaded)
	}
	return client, err
}

func newProxyClient(command *cobra.Command, loaded settings.Settings) (*adminClient, error) {
	host, port, err := net.SplitHostPort(loaded.Admin.Listen)
	if err != nil {
		return nil, errors.New("the proxy's API has no address; give --admin HOST:PORT")
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	client := &adminClient{
		ctx: command.Context(), out: command.OutOrStdout(), asJSON: command.Flag("json").Value.String() == "true",
		base: url.URL{Scheme: "http", Host: net.JoinHostPort(host, port)},
	}
	if client.token, err = loaded.Admin.ReadToken(); err != nil {
		return nil, err
	}
	if client.token == "" {
		client.token = tokenfile.Find(client.ctx, loaded.Dispatch.StateDir, client.base.Host)
	}
	transport := &http.Transport{DisableKeepAlives: true} // With no HTTP proxy, which would see the token.
	client.http = http.Client{Transport: transport, Timeout: 30 * time.Second}
	if loaded.Admin.TLSCert != "" {
		client.base.Scheme = "https"
		transport.TLSClientConfig, err = trustAdminCertificate(loaded.Admin)
	}
	return client, err
}

func trustAdminCertificate(config admin.Config) (*tls.Config, error) {
	pem, err := os.ReadFile(config.TLSCert)
	if err != nil {
		return nil, fmt.Errorf("admin.tls_cert: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("admin.tls_cert: %s holds no PEM certificate", config.TLSCert)
	}
	return &tls.Config{RootCAs: roots}, nil
}

// callAdmin makes a request under /api/ and prints its answer.
func callAdmin[T any](client *adminClient, method, path, body string, show func(io.Writer, T)) error {
	content, err := client.request(method, path, body)
	if err != nil {
		return err
	}
	var answer T
	if err := json.Unmarshal(content, &answer); err != nil {
		return fmt.Errorf("%s does not answer like a proxy's API: %w", client.base.Host, err)
	}
	if client.asJSON {
		_, err = client.out.Write(content)
		return err
	}
	show(client.out, answer)
	return nil
}

func (c *adminClient) request(method, path, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(c.ctx, method, c.base.String()+"/api/"+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if _, inProcess := c.http.Transport.(storeAPI); err != nil && inProcess {
		return nil, errors.Unwrap(err)
	} else if err != nil {
		return nil, fmt.Errorf("no proxy answers at --admin %s: %w", c.base.Host, errors.Unwrap(err))
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode == http.StatusOK {
		return content, err
	}
	if response.StatusCode == http.StatusUnauthorized && c.token == "" {
		return nil, c.noToken()
	}
	var refusal struct{ Error string }
	if json.Unmarshal(content, &refusal) != nil || refusal.Error == "" {
		return nil, fmt.Errorf("%s answered %s", c.base.Host, response.Status)
	}
	return nil, errors.New(refusal.Error)
}

func (c *adminClient) noToken() error {
	return fmt.Errorf("no token was found for the proxy at %s: run this on its machine, as its OS user and with its --config or --state-dir, "+
		"or give PLANWRIGHT_ADMIN_TOKEN or --token-file", c.base.Host)
}
