module example.com/framepool

go 1.25
