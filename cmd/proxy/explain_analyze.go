package main

import (
	"errors"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/settings"
)

func (r *explainReport) analyze(*account.Conn, settings.Settings, optimizer.Explanation) error {
	return errors.New("--analyze needs the cost model's step counts")
}
