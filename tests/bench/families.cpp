// A model's pass over 8 rows of 256 tokens, and its greedy continuation of their first 32 tokens by 32 more, in fp32.
// usage: bench_families THREADS MODEL. Prints the seconds of each, and the new tokens of each step.

#include "base/json.hpp"
#include "base/progress.hpp"
#include "engine/layers/head.hpp"
#include "engine/model/transformer.hpp"
#include "load/models/pretrained.hpp"

namespace mechgraph {
namespace {

Ragged<TokenId> fixed_rows(Index length) {
  Ragged<TokenId> rows;
  for (Index row = 0; row < 8; ++row) {
    for (Index i = 0; i < length; ++i) rows.values.push_back(static_cast<TokenId>(300 + (37 * row + i * i) % 3000));
    rows.end_row();
  }
  return rows;
}

Json measure_family(const std::string& name) {
  const auto checkpoint = locate_model({name}, HubSettings::from_environment()).checkpoint();
  const Hook last{checkpoint->architecture().layers() - 1, Hook::Point::resid_post};
  Transformer model(*checkpoint, last.blocks_needed(), {});
  const Head head = Head::for_predictions(*checkpoint, {});
  Json found;
  // The first round makes the buffers and the kernels.
  for (int round = 0; round < 2; ++round) {
    const Stopwatch pass;
    model.forward(fixed_rows(256), std::array{Tap{last, [](const Tensor& /*stream*/) {}}});
    found = {{"pass", pass.seconds()}};

    const Stopwatch generation;
    Cache cache;
    Ragged<TokenId> next = fixed_rows(32);
    for (int step = 0; step < 32; ++step) {
      std::vector<TokenId> chosen;
      const auto choose = [&](const Tensor& stream) {
        chosen = to_vector<TokenId>(
            head.predict(stream.index_select(0, to_tensor(next.offsets, {}).slice(0, 1).sub(1))).argmax(1));
      };
      model.extend(cache, next, std::array{Tap{last, choose}});
      found["tokens"].push_back(chosen);
      next = {};
      next.push_back_in_pieces(chosen, 1);
    }
    found["generation"] = generation.seconds();
  }
  return found;
}

}  // namespace
}  // namespace mechgraph

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  mechgraph::set_threads(std::stoi(arguments.at(0)));
  mechgraph::keep_freed_memory();
  fmt::print("{}\n", mechgraph::measure_family(arguments.at(1)).dump());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
