package demo

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// photograph saves the overview after some traffic.
func (d *demo) photograph(ctx context.Context) error {
	const traffic, patience = 90 * time.Second, time.Minute
	fmt.Printf("\nThe shop's queries go through the proxy for %v, and then the page is saved to %s.\n", traffic, d.picture)
	if err := d.sendTraffic(ctx, traffic); err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "planwright-chromium")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// Chromium exits with 0 even if it could not write, so the file must be a new one.
	taken := filepath.Join(folder, "overview.png")
	chromium := exec.CommandContext(ctx, d.chromium, "--headless", "--user-data-dir="+folder, "--screenshot="+taken,
		"--window-size=1440,1080", "--hide-scrollbars", "--virtual-time-budget=1500", "--disable-gpu", "--no-first-run",
		"--disable-dev-shm-usage", "--disable-background-networking", "--disable-component-update", "--disable-sync")
	if os.Geteuid() == 0 {
		chromium.Args = append(chromium.Args, "--no-sandbox")
	}
	chromium.Args = append(chromium.Args, d.proxy.Link())
	if printed, err := chromium.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", d.chromium, err, printed)
	}
	image, err := os.ReadFile(taken)
	if err != nil {
		return err
	}
	return os.WriteFile(d.picture, image, 0o644)
}
