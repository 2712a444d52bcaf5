package spark_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// TestSpark has one session, as starting it takes longer than any of the subtests.
func TestSpark(t *testing.T) {
	manual, sh := readPage(), newShell(t)
	url := sh.serve(t, manual.take(t, "sh", "TARN_SERVE_TOKEN="))
	settings := manual.take(t, "properties", "spark.")
	settings = strings.NewReplacer("/data/warehouse", sh.path("warehouse"), "http://127.0.0.1:8181", url).Replace(settings)
	settings += strings.NewReplacer("catalog.tarn", "catalog.stranger", "YOUR-TOKEN", "another").Replace(settings)
	spark := startCluster(t, settings)

	t.Run("the manual", func(t *testing.T) {
		followManual(t, manual, sh, spark)
		if len(manual) > 0 {
			t.Errorf("these blocks were not run: %q", manual)
		}
	})
	t.Run("types", func(t *testing.T) { testTypes(t, sh, spark) })
}

type order struct {
	status string
	cents  int
}

// orders is the model of shop.orders, by id.
type orders map[int]order

func (o orders) where(keep func(id int, row order) bool) orders {
	kept := maps.Clone(o)
	maps.DeleteFunc(kept, func(id int, row order) bool { return !keep(id, row) })
	return kept
}

func (o orders) withStatus(status string) orders {
	changed := orders{}
	for id, row := range o {
		changed[id] = order{status, row.cents}
	}
	return changed
}

func (o orders) lines() (lines []string) {
	for id, row := range o {
		lines = append(lines, fmt.Sprintf("%d,%s,%d.%02d", id, row.status, row.cents/100, row.cents%100))
	}
	return lines
}

func (o orders) csv() []string { return append([]string{"id,status,total"}, o.lines()...) }

func followManual(t *testing.T, manual page, sh shell, spark *cluster) {
	const throughPaimon, throughIceberg = "SELECT * FROM paimon.shop.orders", "SELECT * FROM tarn.shop.orders"
	model := orders{}
	for id := range 20_000 {
		model[id] = order{[]string{"open", "open", "held", "open", "void"}[id%5], id * 7919 % 100_000}
	}
	wantEverywhere := func(when string) {
		t.Helper()
		wantRows(t, "tarn scan "+when, sh.run(t, "tarn scan shop.orders")[1:], model.lines())
		spark.onBothExecutors(t, func() { wantRows(t, "Paimon's connector "+when, spark.sql(t, throughPaimon), model.lines()) })
	}
	latest := func() int { return len(sh.run(t, "tarn show shop.orders snapshots")) - 1 }

	opening := maps.Clone(model)
	shipped := model.where(func(id int, _ order) bool { return id%3 == 0 }).withStatus("shipped")
	sh.write("orders.csv", opening.csv())
	sh.write("shipped.csv", shipped.csv())
	sh.run(t, manual.take(t, "sh", "tarn load shop.orders orders.csv"))
	maps.Copy(model, shipped)
	second := maps.Clone(model)
	model = model.where(func(_ int, row order) bool { return row.status != "void" })
	wantEverywhere("at first")
	sh.wantView(t, "shop.orders", viewStatus{})

	published := latest()
	for _, statement := range statementsOf(manual.take(t, "sql", "INSERT")) {
		spark.onBothExecutors(t, func() { spark.sql(t, statement) })
	}
	maps.Copy(model, shipped.withStatus("paid"))
	model[1], model[900_000] = order{"returned", 0}, order{"open", 4250}
	model = model.where(func(_ int, row order) bool { return row.cents <= 990_00 })
	wantEverywhere("after Spark's commits")
	wantRows(t, "the levels after Spark's compaction", sh.run(t, "tarn show shop.orders files --columns level")[1:], slices.Repeat([]string{"5"}, 4))
	sh.wantView(t, "shop.orders", viewStatus{Lag: latest() - published})

	// Among these keys are some that Spark updated, inserted and deleted.
	late := opening.where(func(id int, _ order) bool { return id%7 == 1 }).withStatus("late")
	late[900_000] = order{"late", 1}
	sh.write("late.csv", late.csv())
	sh.run(t, manual.take(t, "sh", "tarn load shop.orders late.csv"))
	maps.Copy(model, late)
	wantEverywhere("after Tarn carried on")
	sh.wantView(t, "shop.orders", viewStatus{})

	wantRows(t, "the view", spark.sql(t, throughIceberg), model.lines())
	paid := model.where(func(id int, row order) bool { return row.status == "paid" && id < 1000 })
	answers := []orders{paid, second, opening}
	for i, statement := range statementsOf(manual.take(t, "sql", "SELECT")) {
		wantRows(t, statement, spark.sql(t, statement), answers[i].lines())
	}

	spark.wantFailure(t, "SELECT * FROM stranger.shop.orders", "NotAuthorizedException")
	spark.wantFailure(t, "INSERT INTO tarn.shop.orders VALUES (1, 'forged', 0)", "does not support endpoint")

	// Spark's expiry knows nothing of the view, and takes files from under it. A load heals that too.
	published = latest()
	spark.sql(t, "INSERT INTO paimon.shop.orders VALUES (8, 'lost', 0.08)")
	model[8] = order{"lost", 8}
	spark.sql(t, "CALL paimon.sys.compact(table => 'shop.orders')")
	lag := latest() - published
	spark.sql(t, "CALL paimon.sys.expire_snapshots(table => 'shop.orders', retain_max => 1, retain_min => 1)")
	sh.wantView(t, "shop.orders", viewStatus{Lag: lag, FilesGone: true})
	wantRows(t, "the view after Spark's expiry", spark.sql(t, throughIceberg), model.lines())
	wantRows(t, "the tag after Spark's expiry", spark.sql(t, throughIceberg+" VERSION AS OF 'opening'"), opening.lines())
	sh.wantView(t, "shop.orders", viewStatus{})
	sh.run(t, "tarn verify shop.orders --deep")
}
