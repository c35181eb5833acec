# Without optimisation, the stack that created each thread keeps our own frames.
CXXFLAGS = -std=c++17 -g -O0 -fsanitize=thread -pthread

.PHONY: test
test:
	$(CXX) $(CXXFLAGS) -o account_test account.cpp account_test.cpp
	./account_test
