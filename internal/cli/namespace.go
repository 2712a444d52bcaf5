package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
)

func (a *app) namespaceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "namespace",
		Short: "Make, drop and describe namespaces",
		Example: `  tarn namespace create shop
  tarn namespace set shop owner=sales`,
	}
	cmd.AddCommand(a.changing(&cobra.Command{
		Use:   "create NAMESPACE [KEY=VALUE]...",
		Short: "Make a namespace",
		Long:  `Make a namespace, with any properties. One such as "a.b" lies inside "a", which must exist.`,
		Example: `  tarn namespace create shop owner=sales
  tarn namespace create shop.archive`,
	}, func(ctx context.Context, cat *tarn.Catalog, args []string) (result, error) {
		properties, err := namespaceProperties(args[1:])
		if err != nil {
			return nil, err
		}
		return namespaceChange("Created", args[0]), cat.CreateNamespace(ctx, args[0], properties)
	}), a.changing(&cobra.Command{
		Use:        "drop NAMESPACE",
		Short:      "Remove an empty namespace",
		SuggestFor: []string{"delete", "remove", "rm"},
		Example:    "  tarn namespace drop shop.archive",
	}, func(ctx context.Context, cat *tarn.Catalog, args []string) (result, error) {
		return namespaceChange("Dropped", args[0]), cat.DropNamespace(ctx, args[0])
	}), a.asking(&cobra.Command{
		Use:     "describe NAMESPACE",
		Short:   "Show a namespace's properties",
		Example: "  tarn namespace describe shop --format jsonl",
	}, func(ctx context.Context, cat *tarn.Catalog, args []string) (result, error) {
		properties, err := cat.NamespaceProperties(ctx, args[0])
		return namespaceDescription{args[0], properties}, err
	}), a.changing(&cobra.Command{
		Use:     "set NAMESPACE KEY=VALUE...",
		Short:   "Set properties of a namespace",
		Example: "  tarn namespace set shop owner=sales region=eu",
	}, func(ctx context.Context, cat *tarn.Catalog, args []string) (result, error) {
		properties, err := namespaceProperties(args[1:])
		if err != nil {
			return nil, err
		}
		return namespaceChange("Updated", args[0]), cat.AlterNamespace(ctx, args[0], properties, nil)
	}), a.changing(&cobra.Command{
		Use:     "unset NAMESPACE KEY...",
		Short:   "Remove properties of a namespace",
		Example: "  tarn namespace unset shop region",
	}, func(ctx context.Context, cat *tarn.Catalog, args []string) (result, error) {
		return namespaceChange("Updated", args[0]), cat.AlterNamespace(ctx, args[0], nil, args[1:])
	}))
	return cmd
}

func namespaceChange(verb, name string) result {
	return catalogResult{Namespace: name, text: verb + " namespace " + name}
}

func namespaceProperties(args []string) (map[string]string, error) {
	properties := map[string]string{}
	for _, arg := range args {
		key, value, ok := strings.Cut(arg, "=")
		if !ok || key == "" {
			return nil, usagef("property %q: want KEY=VALUE, as in owner=sales", arg)
		}
		if earlier, ok := properties[key]; ok && earlier != value {
			return nil, usagef("property %s is given as both %q and %q", key, earlier, value)
		}
		properties[key] = value
	}
	return properties, nil
}

type namespaceDescription struct {
	Namespace  string            `json:"namespace"`
	Properties map[string]string `json:"properties"`
}

func (d namespaceDescription) String() string {
	lines := []string{"Namespace " + output.Safe(d.Namespace)}
	for _, key := range slices.Sorted(maps.Keys(d.Properties)) {
		lines = append(lines, "  "+output.Safe(key+"="+d.Properties[key]))
	}
	return strings.Join(lines, "\n")
}
