module github.com/kafsim/kafsim/conformance

go 1.26.0

replace github.com/kafsim/kafsim => ../
