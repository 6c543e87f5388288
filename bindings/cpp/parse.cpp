// Adds up numbers, with spans that an exception ends too.
//
//     c++ parse.cpp $(pkg-config --cflags --libs ergon) -o parse && ergon run -- ./parse
#include <ergon/ergon.hpp>

#include <cstdio>
#include <stdexcept>
#include <string>

static int parse(const char *word)
{
    static const ergon_id unit = ergon_name("parse");
    const ergon::span span(unit);
    return std::stoi(word);
}

int main()
{
    const ergon::span span("sum");
    int sum = 0;
    for (const char *word : {"1", "20", "many", "300"}) {
        try {
            sum += parse(word);
        } catch (const std::invalid_argument &) {
            ERGON_SPAN("complain");
            std::printf("'%s' is not a number\n", word);
        }
    }
    std::printf("the sum is %d\n", sum);
}
