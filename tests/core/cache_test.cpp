#include "engine/layers/head.hpp"
#include "support/architectures.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/plain_model.hpp"

namespace mechgraph {
namespace {

constexpr Hook last_of_three{2, Hook::Point::resid_post};

/// Feeds the sequences through a cache. In each step `count` says how many tokens a sequence gets, of those it has
/// left. Returns what a tap at `seen` was shown, with the rows of the whole pass. `change` is given each row's
/// position.
Tensor through_cache(Transformer& model, const Ragged<TokenId>& sequences,
                     const std::function<Index(Index step, Index row)>& count, Hook seen,
                     const std::function<Tap(std::vector<Index>)>& change = {}) {
  Cache cache;
  std::vector<Index> done(sequences.rows());
  std::vector<Index> places;
  std::vector<Tensor> found;
  for (Index step = 0; std::ssize(places) < sequences.total(); ++step) {
    Ragged<TokenId> next;
    std::vector<Index> positions;
    for (Index row = 0; row < sequences.rows(); ++row) {
      const Index added = std::min(count(step, row), sequences.range(row).size() - done[row]);
      next.push_back(sequences[row].subspan(done[row], added));
      for (Index i = 0; i < added; ++i) places.push_back(sequences.offsets[row] + positions.emplace_back(done[row]++));
    }
    std::vector<Tap> taps{{seen, [&](const Tensor& x) { found.push_back(x.clone().cpu()); }}};
    if (change) taps.push_back(change(positions));
    model.extend(cache, next, taps);
    EXPECT_EQ(cache.lengths, done);
  }
  return at::cat(found).index_select(0, to_tensor(places, {}).argsort());
}

Tensor whole_pass(const Checkpoint& checkpoint, const Ragged<TokenId>& sequences, const PlainModel::Visit& visit) {
  const PlainModel plain(checkpoint);
  std::vector<Tensor> streams(sequences.rows());
  for (Index row = 0; row < sequences.rows(); ++row) streams[row] = plain.run(sequences[row], visit).detach();
  return at::cat(streams);
}

TEST(Cache, PromptsOfUnequalLengthContinuedATokenAtATimeGiveTheLogitsOfTheWholePass) {
  Index number = 0;
  for (const Architecture& architecture : all_architectures(3)) {
    SCOPED_TRACE(number++);
    const Checkpoint checkpoint = random_checkpoint(architecture);
    // The first outgrows the room that the cache starts with, and the others end before it.
    const Ragged<TokenId> sequences = random_sequences(architecture, {69, 4, 13});
    const Tensor expected = whole_pass(checkpoint, sequences, [](Hook /*hook*/, const Tensor& x) { return x; });
    const Head head = Head::for_predictions(checkpoint, {});
    for (const Device& device : devices()) {
      Transformer model(checkpoint, 3, device);
      const Tensor found = through_cache(
          model, sequences, [](Index step, Index row) { return step == 0 ? std::array{60, 1, 7}[row] : 1; },
          last_of_three);
      EXPECT_LT(relative_error(found, expected), 1e-4) << device.torch_name;
      EXPECT_LT(head.predict(found).sub(head.predict(expected.to(at::kFloat))).abs().max().item<double>(), 2e-3);
    }
  }
}

TEST(Cache, TakesAnyNumberOfTokensAndKeepsWhatATapWrites) {
  constexpr Hook steered{0, Hook::Point::resid_pre};
  Index number = 0;
  for (const Architecture& architecture : all_architectures(3)) {
    SCOPED_TRACE(number++);
    const Checkpoint checkpoint = random_checkpoint(architecture);
    const Ragged<TokenId> sequences = random_sequences(architecture, {15, 9, 12});
    const Tensor push = normal_tensor({15, architecture.d_model}, Random(0, "push"));
    const Tensor expected = whole_pass(checkpoint, sequences, [&](Hook hook, const Tensor& x) {
      return hook == steered ? x.add(push.narrow(0, 0, x.size(0))) : x;
    });
    for (const Device& device : devices()) {
      Transformer model(checkpoint, 3, device);
      const Tensor found = through_cache(
          model, sequences, [](Index step, Index row) { return (3 * step + 2 * row) % 5; }, last_of_three,
          [&](const std::vector<Index>& positions) {
            return Tap{steered, [added = push.index_select(0, to_tensor(positions, {}))](const Tensor& x) {
                         x.add_(added.to(x.device()));
                       }};
          });
      EXPECT_LT(relative_error(found, expected), 1e-4) << device.torch_name;
    }
  }
}

TEST(Cache, AStepWithOnlyAnEarlyTapStillReachesEveryBlock) {
  const Architecture architecture = small_architecture(SmallModel::qwen3_5, 80, 3);
  Transformer model(random_checkpoint(architecture), 3, {});
  Tensor found;
  const Tap last{last_of_three, [&](const Tensor& x) { found = x.slice(0, -1).clone(); }};
  model.forward({{0, 4}, {5, 6, 7, 8}}, {&last, 1});
  const Tensor expected = found;
  Cache cache;
  model.extend(cache, {{0, 2}, {5, 6}}, std::array{Tap{{0, Hook::Point::z}, [](const Tensor& /*x*/) {}}});
  model.extend(cache, {{0, 1}, {7}}, {});
  model.extend(cache, {{0, 1}, {8}}, {&last, 1});
  EXPECT_LT(relative_error(found, expected), 1e-5);
  EXPECT_THAT(refusal([&] { model.extend(cache, random_sequences(architecture, {253}), {}); }),
              HasSubstr("257 tokens"));
  EXPECT_THAT(cache.lengths, ElementsAre(4));
}

TEST(ForwardPass, BatchesThatTakeTurnsWithEachBlockGetTheBitsOfAWholePass) {
  for (const Architecture& architecture : all_architectures(3)) {
    const Checkpoint checkpoint = random_checkpoint(architecture);
    const std::array batches{random_sequences(architecture, {9, 1}), random_sequences(architecture, {70})};
    std::vector<Tensor> found;
    const Tap last{last_of_three, [&](const Tensor& x) { found.push_back(x.clone()); }};
    Transformer whole(checkpoint, 3, {});
    Workspace workspace({});
    std::vector<ForwardPass> passes;
    for (const Ragged<TokenId>& batch : batches) {
      whole.forward(batch, {&last, 1});
      passes.emplace_back(architecture, batch, std::span(&last, 1), workspace).embed(Embedding(checkpoint, {}));
    }
    for (Index layer = 0; layer < 3; ++layer) {
      const Block block(checkpoint, layer, {});
      for (ForwardPass& pass : passes) pass.run(block);
    }
    ASSERT_EQ(found.size(), 4);
    EXPECT_TRUE(found[0].equal(found[2]) && found[1].equal(found[3]));
  }
}

}  // namespace
}  // namespace mechgraph
