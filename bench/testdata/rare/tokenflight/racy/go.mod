module example.com/tokenflight

go 1.25
