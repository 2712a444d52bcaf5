package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
	"github.com/tarnlake/tarn/store/s3store"
)

// urlScheme matches "s3://bucket", and what cleaning it as a path would leave.
var urlScheme = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+):/`)

// openStore returns the store at a directory or a URL.
func openStore(ctx context.Context, location string) (store.Store, error) {
	url := urlScheme.FindStringSubmatch(location)
	if url == nil {
		if info, err := os.Stat(location); err == nil && !info.IsDir() {
			return nil, usagef("warehouse %s is not a directory", location)
		}
		return store.Disk(location), nil
	}
	if scheme := strings.ToLower(url[1]); scheme != "s3" && scheme != "s3a" {
		return nil, unsupportedf("cannot open %s:// warehouses; give a directory or s3://bucket/prefix", url[1])
	}
	var opts s3store.Options
	if text := os.Getenv("TARN_S3_PATH_STYLE"); text != "" {
		pathStyle, err := strconv.ParseBool(text)
		if err != nil {
			return nil, usagef("TARN_S3_PATH_STYLE is %q; want true or false", text)
		}
		opts.PathStyle = &pathStyle
	}
	return s3store.Open(ctx, location, &opts)
}

// warehouseMissing reports whether the warehouse is known to hold nothing yet.
func (a *app) warehouseMissing() bool {
	_, err := os.Stat(a.warehouseDir())
	return os.IsNotExist(err) && !urlScheme.MatchString(a.warehouseDir())
}

func (a *app) warehouseDir() string {
	return cmp.Or(a.warehouse, os.Getenv("TARN_WAREHOUSE"), "warehouse")
}

func (a *app) catalog(ctx context.Context) (*tarn.Catalog, error) {
	s, err := openStore(ctx, a.warehouseDir())
	if err != nil {
		return nil, err
	}
	return tarn.Open(ctx, countedStore{s, &a.traffic}, &tarn.Options{Memory: int64(a.memory), Logger: slog.New(logHandler{app: a})})
}

func (a *app) table(ctx context.Context, name string) (*tarn.Table, error) {
	cat, err := a.catalog(ctx)
	if err != nil {
		return nil, err
	}
	table, err := cat.Table(ctx, name)
	if errors.Is(err, tarn.ErrNotFound) && a.warehouseMissing() {
		err = fmt.Errorf("%w: there is no warehouse at %s; name one with --warehouse", err, a.warehouseDir())
	}
	return table, err
}

const defaultNamespace = "default"

func fullName(table string) string {
	if strings.Contains(table, ".") {
		return table
	}
	return defaultNamespace + "." + table
}
