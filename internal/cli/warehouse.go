package cli

import (
	"context"
	"os"
	"regexp"
	"strconv"
	"strings"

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
