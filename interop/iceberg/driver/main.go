// Driver reads Iceberg tables with iceberg-go. It answers one JSON request a line, until its input ends.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog/rest"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"github.com/tarnlake/tarn/interop"
)

func main() {
	requests, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var request struct {
			Op   string
			Args interop.View
		}
		if err := requests.Decode(&request); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		result, err := answer(context.Background(), request.Op, request.Args)
		reply := map[string]any{"result": result}
		if err != nil {
			reply = map[string]any{"error": err.Error()}
		}
		if err := replies.Encode(reply); err != nil {
			log.Fatal(err)
		}
	}
}

func answer(ctx context.Context, op string, v interop.View) (any, error) {
	switch op {
	case "read":
		return read(ctx, v)
	case "list":
		return list(ctx, v)
	}
	return nil, fmt.Errorf("unknown operation %s", op)
}

func connect(ctx context.Context, v interop.View) (*rest.Catalog, error) {
	return rest.NewCatalog(ctx, "tarn", v.Catalog, rest.WithOAuthToken(v.Token))
}

func list(ctx context.Context, v interop.View) (names []string, err error) {
	catalog, err := connect(ctx, v)
	if err != nil {
		return nil, err
	}
	for name, err := range catalog.ListTables(ctx, strings.Split(v.Name, ".")) {
		if err != nil {
			return nil, err
		}
		names = append(names, name[len(name)-1])
	}
	return names, nil
}

func load(ctx context.Context, v interop.View) (*table.Table, error) {
	if v.Catalog == "" {
		return table.NewFromLocation(ctx, []string{"view"}, v.Location, icebergio.LoadFSFunc(nil, v.Location), nil)
	}
	catalog, err := connect(ctx, v)
	if err != nil {
		return nil, err
	}
	return catalog.LoadTable(ctx, strings.Split(v.Name, "."))
}

func read(ctx context.Context, v interop.View) (result interop.Result, err error) {
	t, err := load(ctx, v)
	if err != nil {
		return result, err
	}
	var filter iceberg.BooleanExpression = iceberg.AlwaysTrue{}
	for _, c := range v.Where {
		field, ok := t.Schema().FindFieldByName(c.Column)
		if !ok {
			return result, fmt.Errorf("no column %s", c.Column)
		}
		filter = iceberg.NewAnd(filter, predicate(field.Type, c))
	}
	options := []table.ScanOption{table.WithRowFilter(filter)}
	if v.Snapshot != 0 {
		options = append(options, table.WithSnapshotID(v.Snapshot))
	}
	scan := t.Scan(options...)
	if v.Tag != "" {
		if scan, err = scan.UseRef(v.Tag); err != nil {
			return result, err
		}
	}
	schema, batches, err := scan.ToArrowRecords(ctx)
	if err != nil {
		return result, err
	}
	for _, field := range schema.Fields() {
		result.Columns = append(result.Columns, field.Name)
	}
	for batch, err := range batches {
		if err != nil {
			return result, err
		}
		result.Rows = interop.AppendRows(result.Rows, batch)
	}
	return result, nil
}
