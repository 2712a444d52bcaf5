module github.com/tarnlake/tarn/interop

go 1.26.0

require github.com/tarnlake/tarn v0.0.0

replace github.com/tarnlake/tarn => ../
