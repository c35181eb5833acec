CC = gcc
CFLAGS = -std=gnu11 -O0 -g -Wall -fsanitize=thread -pthread -ffile-prefix-map=$(CURDIR)=.

.PHONY: test clean
test: prog
	./prog

prog: main.c
	$(CC) $(CFLAGS) -o $@ main.c

clean:
	rm -f prog
