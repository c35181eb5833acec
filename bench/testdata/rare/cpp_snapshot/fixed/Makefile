CXX = g++
CXXFLAGS = -std=c++17 -O0 -g -Wall -fsanitize=thread -pthread -ffile-prefix-map=$(CURDIR)=.

.PHONY: test clean
test: prog
	./prog

prog: main.cpp
	$(CXX) $(CXXFLAGS) -o $@ main.cpp

clean:
	rm -f prog
