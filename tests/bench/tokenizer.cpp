// bench_tokenizer TOKENIZER TEXTS: prints the seconds that one thread takes for a JSON array of texts, and their ids.

#include "load/text/tokenizer.hpp"

#include "base/json.hpp"
#include "base/progress.hpp"
#include "io/json_parser.hpp"

int main(int argc, char** argv) try {
  using namespace mechgraph;
  if (argc != 3) return 2;
  const Tokenizer tokenizer(argv[1]);
  const std::vector<std::string> texts = read_json(argv[2]);
  std::vector<std::vector<TokenId>> ids(texts.size());
  const Stopwatch stopwatch;
  for (std::size_t i = 0; i < texts.size(); ++i) ids[i] = tokenizer.encode(texts[i]);
  const double seconds = stopwatch.seconds();
  fmt::print("{}\n", Json{{"seconds", seconds}, {"ids", ids}}.dump());
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
