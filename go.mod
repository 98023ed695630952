module github.com/penstock-etl/penstock

go 1.26
