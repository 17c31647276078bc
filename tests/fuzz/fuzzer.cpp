// libFuzzer's entry points. usage: PARSER=NAME fuzzer CORPUS_FOLDER [its options]. Without PARSER it lists the names.

#include <fmt/ranges.h>

#include "base/ragged.hpp"
#include "base/strings.hpp"
#include "fuzz/parsers.hpp"
#include "io/hash.hpp"

namespace mechgraph {
namespace {

const Parser& chosen_parser() {
  return find_parser(environment("PARSER").value_or(""));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer's signatures
extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t max_size);

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** argv) {
  if (!environment("PARSER")) {
    fmt::print("{}\n", fmt::join(column(parsers(), &Parser::name), "\n"));
    std::exit(0);
  }
  const Path corpus = (*argv)[1];
  if (std::filesystem::is_regular_file(corpus)) return 0;  // one finding, to see again
  make_folder(corpus);
  for (const std::string& sample : chosen_parser().samples) write_file(corpus / sha256(sample), sample);
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t max_size, unsigned seed) {
  Random random(seed, "fuzzer");
  const std::optional<std::string> changed = seed % 2 == 0 ? mutated_json({data, size}, random) : std::nullopt;
  return changed ? changed->copy(data, max_size) : LLVMFuzzerMutate(data, size, max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) try {
  static const ParserUnderTest parser(chosen_parser());
  parser.read({data, size});
  return 0;
} catch (const InputError&) {
  return 0;
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)

}  // namespace mechgraph
