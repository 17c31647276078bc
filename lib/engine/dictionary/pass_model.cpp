#include "engine/dictionary/pass_model.hpp"

#include <future>

#include "engine/model/forward_pass.hpp"

namespace mechgraph {
namespace {

/// What one turn holds: the embedding or a block, and what its taps need.
struct TurnWeights {
  std::optional<Embedding> embedding;
  std::optional<Block> block;
  std::vector<std::shared_ptr<const void>> of_taps;

  /// Takes each pass one step further, and drops those that are done.
  void advance(std::vector<std::unique_ptr<ForwardPass>>& passes) const {
    for (std::unique_ptr<ForwardPass>& pass : passes) {
      if (embedding) pass->embed(*embedding);
      if (block) pass->run(*block);
      if (pass->is_done()) pass.reset();
    }
    std::erase(passes, nullptr);
  }
};

}  // namespace

PassModel::PassModel(Checkpoint checkpoint, Index blocks, PassPlan plan)
    : checkpoint_(std::move(checkpoint)), plan_(std::move(plan)) {
  if (plan_.loaded) {
    transformer_.emplace(*plan_.loaded);
  } else if (plan_.turns) {
    device().ops()->expect_varying_rows();
  } else {
    transformer_.emplace(checkpoint_, blocks, device());
  }
}

void PassModel::for_each_group(const Texts& texts, const InputRecipe& recipe,
                               const std::function<void(std::span<const TokenBatch>)>& visit,
                               const std::function<void(Index)>& finish) const {
  const Index batch_tokens = tokens_per_batch(architecture(), recipe.context_size, device());
  const Index most_tokens = plan_.turns ? plan_.turns->tokens : 0;
  std::vector<TokenBatch> group;
  Index tokens = 0;
  Index finished = 0;
  const auto run_group = [&](Index unfinished_text) {
    if (!group.empty()) visit(group);
    group.clear();
    tokens = 0;
    for (; finish && finished < unfinished_text; ++finished) finish(finished);
  };
  for (Index text = 0; text < std::ssize(texts); ++text) {
    for (TokenBatch& batch : cut_into_batches(*texts[text], recipe, architecture().bos, batch_tokens)) {
      if (batch.places.empty()) continue;
      if (tokens + batch.tokens.total() > most_tokens) run_group(text);
      tokens += batch.tokens.total();
      batch.text = text;
      group.push_back(std::move(batch));
    }
  }
  run_group(std::ssize(texts));
}

void PassModel::forward(std::span<const TappedBatch> batches, const Bring& bring) {
  if (!transformer_) {
    forward_in_turn(batches, bring);
    return;
  }
  for (const auto& [sequences, taps] : batches) {
    if (!taps.empty()) transformer_->forward(*sequences, taps);
  }
}

void PassModel::forward_in_turn(std::span<const TappedBatch> batches, const Bring& bring) const {
  Workspace workspace(device());
  std::vector<std::unique_ptr<ForwardPass>> passes;
  Index last_turn = -1;
  for (const auto& [sequences, taps] : batches) {
    if (taps.empty()) continue;
    passes.push_back(std::make_unique<ForwardPass>(architecture(), *sequences, taps, workspace));
    for (const Tap& tap : taps) last_turn = std::max(last_turn, tap.hook.blocks_needed());
  }
  const auto read = [&](Index turn) {
    TurnWeights weights;
    if (turn == 0) {
      release_freed_memory();
      weights.embedding.emplace(checkpoint_, device());
    } else {
      weights.block.emplace(checkpoint_, turn - 1, device());
    }
    if (bring) weights.of_taps = bring(turn);
    return weights;
  };
  std::future<TurnWeights> next;
  for (Index turn = 0; turn <= last_turn; ++turn) {
    const TurnWeights weights = next.valid() ? next.get() : read(turn);
    if (plan_.turns.value().reads_ahead && turn < last_turn) next = std::async(std::launch::async, read, turn + 1);
    weights.advance(passes);
    // The reading of the next weights needs the room of these buffers.
    workspace = Workspace(device());
  }
}

std::vector<Tensor> PassModel::last_streams(std::vector<TappedBatch> batches, const Bring& bring) {
  std::vector<Tensor> streams(batches.size());
  for (std::size_t i = 0; i < batches.size(); ++i) {
    batches[i].taps.push_back({{architecture().layers() - 1, Hook::Point::resid_post},
                               [&streams, i](const Tensor& stream) { streams[i] = stream.clone(); }});
  }
  forward(batches, bring);
  return streams;
}

std::shared_ptr<const Head> PassModel::head() {
  if (head_) return head_;
  release_freed_memory();
  auto read = std::make_shared<const Head>(Head::for_predictions(checkpoint_, device()));
  if (transformer_) head_ = read;
  return read;
}

}  // namespace mechgraph
