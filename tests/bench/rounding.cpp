// How far a real model's stream is from that of fp32, on the start of some files. Prints JSON.
// usage: bench_rounding MODEL THREADS FILE...

#include "base/files.hpp"
#include "base/json.hpp"
#include "engine/model/rounding_error.hpp"
#include "load/models/pretrained.hpp"
#include "load/text/tokenizer.hpp"

int main(int argc, char** argv) try {
  using namespace mechgraph;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  set_threads(std::stoi(arguments.at(1)));
  const PretrainedModel pretrained = locate_model({arguments.at(0)}, HubSettings::from_environment());
  const Architecture& model = pretrained.architecture;
  const Tokenizer tokenizer(pretrained.tokenizer);
  Ragged<TokenId> sequences;
  for (const std::string& file : std::span(arguments).subspan(2)) {
    std::vector<TokenId> tokens = tokenizer.encode(read_file(file));
    tokens.insert(tokens.begin(), model.bos);
    tokens.resize(std::min<std::size_t>(tokens.size(), 256));
    sequences.push_back(tokens);
  }
  Json errors;
  for (const Precision precision : {Precision::int16, Precision::bf16}) {
    for (const Index blocks : {model.layers() / 2, model.layers()}) {
      const auto [median, worst] = rounding_error(*pretrained.checkpoint(), blocks, sequences, {precision});
      errors[precision_name(precision)].push_back({{"blocks", blocks}, {"median", median}, {"worst", worst}});
    }
  }
  fmt::print("{}\n", errors.dump());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
