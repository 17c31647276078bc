// Collects through six blocks of GPT-2 small's shape and a TopK dictionary, all with random weights, on the first GPU.
// Without one it takes the stand-in, where only the memory and the copies mean anything. Prints JSON.
// usage: bench_core fp32|tf32|bf16 LATENTS TOKENS [BYTES beside the weights]

#include <ATen/ops/randn.h>
#include <ATen/ops/zeros.h>

#include <thread>

#include "base/progress.hpp"
#include "engine/dictionary/input_reader.hpp"
#include "engine/dictionary/pass_plan.hpp"
#include "engine/self_check/random_model.hpp"
#include "engine/self_check/self_check.hpp"
#include "support/devices.hpp"

namespace mechgraph {
namespace {

Json run(const std::vector<std::string>& arguments) {
  set_threads(static_cast<int>(std::thread::hardware_concurrency()));
  keep_freed_memory();
  ComputeSettings settings;
  settings.precision_option().set(arguments.at(0));
  Device device = accelerator(settings.precision);
  require_agreement_with_cpu(device);

  AttentionSpec attention{{12, 12, 64, 0.125}};
  attention.qkv_bias = attention.out_bias = true;
  const Architecture model{.d_model = 768,
                           .vocabulary = 50'257,
                           .max_positions = 1024,
                           .learned_positions = true,
                           .blocks = std::vector(6, BlockSpec{attention, MlpSpec{.d_mlp = 3072, .has_bias = true}})};
  const DictionaryConfig config{.d_in = model.d_model, .d_sae = std::stoll(arguments.at(1)), .top_k = 32};
  const InputRecipe recipe{{model.layers(), Hook::Point::resid_pre}, 128, true, true};
  const PassMember member = PassMember::encoding(recipe, "the dictionary", config, device);
  const Index weights = Transformer::weight_bytes(model, model.layers(), device) + member.held_bytes;
  if (arguments.size() > 3) settings.memory = weights + std::stoll(arguments[3]);
  device.budget = budget_of(device, settings, 1);
  const Device left = left_for_batches(model, {member}, device);
  const Ragged<TokenId> documents = random_sequences(model, std::vector<Index>(std::stoll(arguments.at(2)) / 127, 127));

  Json result{{"device", device.torch_name},
              {"tokens", documents.total()},
              {"weight_bytes", weights},
              {"batches", ceil_div(documents.total(), tokens_per_batch(model, recipe.context_size, left))}};
  result["peak_bytes"] = peak_bytes([&] {
    const Dictionary dictionary = [&] {
      const Tensor rows = at::randn({config.d_sae, config.d_in});
      return Dictionary(config, {rows.t(), at::zeros({config.d_sae}), rows, at::zeros({config.d_in})}, left);
    }();
    InputReader reader(random_checkpoint(model), {recipe}, left);
    const auto encode = [&] { return reader.encode(documents, std::array<Index, 1>{0}, {&dictionary, 1}); };
    if (!is_stand_in(device)) encode();
    const Index copies = stand_in::traffic().copies_to_host;
    const Stopwatch stopwatch;
    result["nonzeros"] = encode().front().codes.total();
    result["seconds"] = stopwatch.seconds();
    result["copies_to_host"] = stand_in::traffic().copies_to_host - copies;
  });
  return result;
}

}  // namespace
}  // namespace mechgraph

int main(int argc, char** argv) try {
  fmt::print("{}\n", mechgraph::run({argv + 1, argv + argc}).dump());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
