package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/planwright/planwright/internal/admin"
	"github.com/planwright/planwright/internal/settings"
	"github.com/planwright/planwright/internal/telemetry"
)

// storeAPI answers a command's request as a proxy of the fleet would, so that a
// control means the same on either way. It opens no listener, and is no member.
type storeAPI struct {
	config settings.Settings
	// needsServer is for a proposal, which the server has to check.
	needsServer bool
}

func newStoreClient(command *cobra.Command, config settings.Settings) (*adminClient, error) {
	api := storeAPI{config: config, needsServer: command.Name() == "propose"}
	switch {
	case command.Name() == "link" || command.Name() == "token":
		return nil, errors.New("a store has no page and no token; name a proxy with --admin")
	case api.needsServer && config.User == "":
		return nil, errors.New("the server has to check a proposal: give --backend and --user too, or name a proxy with --admin")
	}
	return &adminClient{
		ctx: command.Context(), out: command.OutOrStdout(), asJSON: command.Flag("json").Value.String() == "true",
		base: url.URL{Scheme: "http", Host: "store"}, http: http.Client{Transport: api},
	}, nil
}

// RoundTrip implements http.RoundTripper.
func (api storeAPI) RoundTrip(request *http.Request) (*http.Response, error) {
	s := newService(api.config)
	s.log = slog.New(slog.DiscardHandler)
	defer s.stop()
	if err := api.start(request.Context(), s); err != nil {
		return nil, err
	}
	answer := httptest.NewRecorder()
	admin.API(admin.Options{Registry: s.registry, Telemetry: s.telemetry, Logger: s.log, Controls: s.dispatcher}).ServeHTTP(answer, request)
	return answer.Result(), nil
}

func (api storeAPI) start(ctx context.Context, s *service) (err error) {
	if s.registry, err = openRegistry(s.config); err != nil {
		return err
	}
	s.stops = append(s.stops, func() { _ = s.registry.Close() }) // The answer has said whether the control is stored.
	if err := s.registry.TakeFleetSettings(); err != nil {
		return err
	}
	readings := func() telemetry.Readings { return telemetry.Readings{Mode: string(s.registry.Mode())} }
	if s.telemetry, err = telemetry.New(ctx, telemetry.DefaultConfig(), telemetry.Options{Totals: s.registry.Totals, Logger: s.log, Readings: readings}); err != nil {
		return err
	}
	s.stops = append(s.stops, func() { _ = s.telemetry.Shutdown(ctx) })
	if api.needsServer {
		if err := errors.Join(s.startCatalog(), s.awaitCatalog(ctx)); err != nil {
			return err
		}
	}
	return s.startDispatcher()
}

func (s *service) awaitCatalog(ctx context.Context) error {
	const patience = 30 * time.Second
	if err := s.logInAndOut(ctx); err != nil {
		return err
	}
	for start := time.Now(); s.catalog.Snapshot() == nil; time.Sleep(20 * time.Millisecond) {
		if ctx.Err() != nil || time.Since(start) > patience {
			return fmt.Errorf("the catalog could not be read: %s", s.catalog.Status().Problem)
		}
	}
	return nil
}
