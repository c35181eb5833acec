module example.com/pricecache

go 1.25
