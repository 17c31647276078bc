// Times the engine on random weights on the first GPU, without loading, and prints JSON. Without one it takes the
// stand-in, where only the memory and the counts mean anything.
// usage: bench_core WHAT gpt2|llama PRECISION SIZE [TOKENS [BYTES beside the weights]]
// SIZE is the latents for collect and train, the sequences for generate, the prompts for edges, the tokens for trace.

#include <ATen/ops/randn.h>
#include <ATen/ops/zeros.h>

#include <thread>

#include "base/progress.hpp"
#include "engine/attribution_graph/row_sweep.hpp"
#include "engine/dictionary/input_reader.hpp"
#include "engine/dictionary/pass_plan.hpp"
#include "engine/dictionary/topk_learner.hpp"
#include "engine/edges/masked_model.hpp"
#include "engine/self_check/self_check.hpp"
#include "engine/tracing/edge_weights.hpp"
#include "support/traffic.hpp"

namespace mechgraph {
namespace {

Architecture gpt2_small(Index layers) {
  AttentionSpec attention{{12, 12, 64, 0.125}};
  attention.qkv_bias = attention.out_bias = true;
  return {.d_model = 768,
          .vocabulary = 50'257,
          .max_positions = 1024,
          .learned_positions = true,
          .blocks = std::vector(layers, BlockSpec{attention, MlpSpec{.d_mlp = 3072, .has_bias = true}})};
}

/// Drawing a large model's weights would take longer than timing it, so all of Llama's blocks have the same.
Checkpoint checkpoint_of(const Architecture& model) {
  Checkpoint checkpoint = random_checkpoint(model);
  if (model.rms_norm) checkpoint.block = [weights = checkpoint.block(0)](Index /*layer*/) { return weights; };
  return checkpoint;
}

/// `work` must end by reading a result from the device. A GPU does it once before, to make its buffers.
Json time_work(const Device& device, const std::function<void()>& work) {
  if (!is_stand_in(device)) work();
  const Index waits = stand_in::traffic().waits;
  const Stopwatch stopwatch;
  work();
  return {{"seconds", stopwatch.seconds()}, {"waits", stand_in::traffic().waits - waits}};
}

Json time_collection(const Architecture& model, Index latents, Index tokens, std::optional<Index> spare,
                     Device device) {
  const DictionaryConfig config{.d_in = model.d_model, .d_sae = latents, .top_k = 32};
  const InputRecipe recipe{{model.layers(), Hook::Point::resid_pre}, 128, true, !model.rms_norm};
  const PassMember member = PassMember::encoding(recipe, "the dictionary", config, device);
  const Index weights = Transformer::weight_bytes(model, model.layers(), device) + member.held_bytes;
  if (spare) device.budget = {weights + *spare};
  const Device left = plan_pass(model, {member}, device).device;
  const Ragged<TokenId> documents = random_sequences(model, std::vector<Index>(tokens / 127, 127));
  Json result;
  const Index peak = peak_bytes([&] {
    const Dictionary dictionary = [&] {
      const Tensor rows = at::randn({config.d_sae, config.d_in});
      return Dictionary(config, {rows.t(), at::zeros({config.d_sae}), rows, at::zeros({config.d_in})}, left);
    }();
    InputReader reader(checkpoint_of(model), {recipe}, {left});
    result = time_work(device,
                       [&] { reader.encode(documents, std::array<Index, 1>{0}, PassDictionaries({&dictionary, 1})); });
  });
  const double per_token = model.flop_per_token(model.layers(), recipe.context_size) + 2.0 * latents * model.d_model;
  result.update({{"flop", per_token * documents.total()}, {"weight_bytes", weights}, {"peak_bytes", peak}});
  return result;
}

/// 32 greedy steps after prompts of 32 tokens.
Json time_generation(const Architecture& model, Index sequences, const Device& device) {
  const Checkpoint checkpoint = checkpoint_of(model);
  Transformer transformer(checkpoint, model.layers(), device);
  const Head head = Head::for_predictions(checkpoint, device);
  return time_work(device, [&] {
    Cache cache;
    Ragged<TokenId> next = random_sequences(model, std::vector<Index>(sequences, 32));
    for (int step = 0; step < 32; ++step) {
      std::vector<TokenId> chosen;
      const auto choose = [&](const Tensor& stream) {
        const Tensor ends = to_tensor(next.offsets, device).slice(0, 1).sub(1);
        chosen = to_vector<TokenId>(head.predict(stream.index_select(0, ends)).argmax(1));
      };
      transformer.extend(cache, next, std::array{Tap{{model.layers() - 1, Hook::Point::resid_post}, choose}});
      next = {};
      next.push_back_in_pieces(chosen, 1);
    }
  });
}

Json time_training(Index width, Index latents, const Device& device) {
  const Tensor inputs = at::randn({4096, width}).to(torch_device(device));
  TopKLearner learner({width, latents, 32}, inputs.mean(0), 0, device);
  return time_work(device, [&] {
    learner.backward({inputs, inputs, inputs.size(0)});
    learner.step(1e-4);
    learner.silent_latents(1);
  });
}

/// The gradient of all edges under interchange, on prompts of 15 tokens.
Json time_edges(const Architecture& model, Index count, const Device& device) {
  MaskedModel masked(checkpoint_of(model), device);
  masked.set_ablation(Ablation::interchange);
  const Ragged<TokenId> rows = random_sequences(model, std::vector<Index>(2 * count, 15));
  std::vector<Prompt> prompts(count);
  for (Index i = 0; i < count; ++i)
    prompts[i] = {{rows[i].begin(), rows[i].end()}, {rows[count + i].begin(), rows[count + i].end()}, {1}, {2}};
  return time_work(device, [&] {
    masked.gradient(prompts, Gates(masked.graph().edges(), 0.5F), Circuit(masked.graph(), true), Loss::kl);
  });
}

/// A whole attribution graph, with 32 active features at each layer and position.
Json time_trace(const Architecture& model, Index tokens, const Device& device) {
  const Index d = model.d_model;
  const Tensor rows = at::randn({4096, d}).div(std::sqrt(d));
  const auto transcoder = [&](Index layer) -> TranscoderWeights {
    return {{.hook = {layer, Hook::Point::mlp_in}, .output = Hook{layer, Hook::Point::mlp_out}},
            {.kind = DictionaryConfig::Kind::topk,
             .d_in = d,
             .d_sae = 4096,
             .top_k = 32,
             .subtract_decoder_bias = false,
             .d_out = d},
            {rows.t(), at::zeros({4096}), Tensor(), at::zeros({d})},
            [rows](const std::vector<Index>& features) {
              return rows.index_select(0, to_tensor(features, {})).unsqueeze(1);
            }};
  };
  ReplacementModel replacement(checkpoint_of(model), transcoder, device);
  return time_work(device, [&] {
    const PromptTrace trace = replacement.trace(random_sequences(model, {tokens}).values, {});
    const EdgeWeights weights(replacement, trace);
    RowSweep sweep(trace.graph, {});
    for (Index layer = model.layers(); layer >= 0; --layer) {
      const Ragged<Index> batches = weights.cut(sweep.start_layer(layer));
      std::vector<EdgeRow> found = weights.rows(batches);
      for (Index i = 0; i < batches.total(); ++i) sweep.set_row(batches.values[i], std::move(found[i]));
    }
  });
}

Json time_named_work(const std::vector<std::string>& arguments, const Device& device) {
  const std::string& what = arguments.at(0);
  const bool is_llama = arguments.at(1) == "llama";
  const Architecture model = is_llama ? llama_3_8b(16) : gpt2_small(what == "collect" ? 6 : 12);
  if (what == "traffic") {
    const auto [bytes, launches] = block_traffic(llama_3_8b(2), device);
    return {{"bytes_per_token", bytes}, {"launches", launches}};
  }
  const Index size = std::stoll(arguments.at(3));
  if (what == "generate") return time_generation(model, size, device);
  if (what == "train") return time_training(model.d_model, size, device);
  if (what == "edges") return time_edges(model, size, device);
  if (what == "trace") return time_trace(model, size, device);
  const std::optional<Index> spare =
      arguments.size() > 5 ? std::optional<Index>(std::stoll(arguments[5])) : std::nullopt;
  return time_collection(model, size, std::stoll(arguments.at(4)), spare, device);
}

}  // namespace
}  // namespace mechgraph

int main(int argc, char** argv) try {
  using namespace mechgraph;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  set_threads(static_cast<int>(std::thread::hardware_concurrency()));
  keep_freed_memory();
  Device device = accelerator(precision_named(arguments.at(2)));
  require_agreement_with_cpu(device);
  device.budget = budget_of(device, {}, 1);
  Json result = time_named_work(arguments, device);
  result["device"] = device.torch_name;
  fmt::print("{}\n", result.dump());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
