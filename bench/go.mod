module github.com/verboo-kernel/verboo/bench

go 1.24
