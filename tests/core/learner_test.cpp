#include <ATen/ops/zeros.h>

#include <barrier>
#include <future>

#include "engine/dictionary/topk_learner.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

Tensor leaf(const Tensor& tensor) {
  return tensor.defined() ? tensor.cpu().clone().requires_grad_() : tensor;
}

/// The squared error of the first `width` latents.
Tensor plain_error(const LearnerShape& shape, const DictionaryWeights& w, const Tensor& x, const Tensor& y,
                   Index width) {
  const Tensor pre = x.mm(w.encoder).add(w.encoder_bias);
  const Tensor rows = shape.is_by_batch ? pre.view({1, -1}) : pre;
  const auto [values, places] = rows.topk(shape.k * (shape.is_by_batch ? x.size(0) : 1), 1);
  const Tensor codes = rows.new_zeros(rows.sizes()).scatter(1, places, values.relu()).view(pre.sizes());
  const Tensor output = codes.narrow(1, 0, width).mm(w.decoder.narrow(0, 0, width)).add(w.decoder_bias);
  return (shape.has_skip ? output.add(x.mm(w.skip)) : output).sub(y).square().sum();
}

TEST(TopKLearner, GradientsEqualAutograd) {
  for (const LearnerShape& shape : {LearnerShape{12, 30, 14},
                                    {12, 30, 4, 9, false, true},
                                    {12, 30, 4, 9, true, true},
                                    {70, 600, 3},
                                    {12, 30, 4, {}, false, true},
                                    {12, 30, 4, {}, false, true, {2, 9}},
                                    {12, 30, 4, 9, true, true, {7}}}) {
    for (const Device& device : devices()) {
      const Tensor x = normal_tensor({50, shape.d_in}, Random(0, "inputs"));
      const Tensor y = shape.d_out ? normal_tensor({50, 9}, Random(0, "targets")) : x;
      const LearnerBatch batch{x.to(torch_device(device)), y.to(torch_device(device)), 80};
      TopKLearner learner(shape, y.mean(0).to(torch_device(device)), 0,
                          device.with({shape.d_sae * 4 * 16 * 4}));  // tiles of 16 tokens
      for (int step = 0; step < 3; ++step) {
        learner.backward(batch);
        learner.step(0.003);
      }
      const DictionaryWeights now = learner.weights();
      EXPECT_LT(now.decoder.norm(2, 1).sub(1).abs().max().item<double>(), 1e-6);
      const DictionaryWeights w{
          leaf(now.encoder), leaf(now.encoder_bias), leaf(now.decoder), leaf(now.decoder_bias), {}, leaf(now.skip)};
      const Tensor error = plain_error(shape, w, x, y, shape.d_sae);
      Tensor loss = error;
      for (const Index width : shape.inner_widths) loss = loss.add(plain_error(shape, w, x, y, width));
      loss.div(80 * (std::ssize(shape.inner_widths) + 1)).backward();

      EXPECT_NEAR(learner.backward(batch) / error.item<double>(), 1, 1e-5);
      for (const auto member :
           {&DictionaryWeights::encoder, &DictionaryWeights::encoder_bias, &DictionaryWeights::decoder,
            &DictionaryWeights::decoder_bias, &DictionaryWeights::skip}) {
        if (!(w.*member).defined()) continue;
        EXPECT_LT(relative_error((learner.gradients().*member).flatten(), (w.*member).grad().flatten()), 1e-5)
            << shape.has_skip;
      }
    }
  }
}

TEST(TopKLearner, StepsOnTheCpuEqualThoseOfLibtorchsAdam) {
  const Tensor x = normal_tensor({60, 70}, Random(0, "inputs"));
  std::vector<Tensor> ends;
  for (const Device& device : {Device(), accelerator()}) {
    const Tensor inputs = x.to(torch_device(device));
    // With k as large as the dictionary, rounding cannot change which features are chosen.
    TopKLearner learner({70, 20, 20}, inputs.mean(0), 0, device);
    for (int step = 0; step < 5; ++step) {
      learner.backward({inputs, inputs, 60});
      learner.step(0.01);
    }
    ends.push_back(learner.state(0));
  }
  EXPECT_LT(relative_error(ends[0], ends[1]), 1e-4);
}

/// Runs `work` on threads that act as the ranks of a team. Returns the floats that the first one has sent.
Index on_team(int size, const std::function<void(const Team&)>& work) {
  std::barrier meeting(size);
  std::vector<std::vector<float>> posted(size);
  Index sent = 0;
  std::vector<std::future<void>> ranks;
  for (int rank = 0; rank < size; ++rank) {
    Team team{rank, size};
    team.join = [&, rank](const std::vector<float>& mine) {
      if (rank == 0) sent += std::ssize(mine);
      posted[rank] = mine;
      meeting.arrive_and_wait();
      std::vector<float> all;
      for (const std::vector<float>& each : posted) all.insert(all.end(), each.begin(), each.end());
      meeting.arrive_and_wait();
      return all;
    };
    team.sum = [join = team.join](std::span<float> values) {
      const std::vector<float> all = join({values.begin(), values.end()});
      std::ranges::fill(values, 0);
      for (std::size_t i = 0; i < all.size(); ++i) values[i % values.size()] += all[i];
    };
    ranks.push_back(std::async(std::launch::async, work, team));
  }
  for (std::future<void>& rank : ranks) rank.get();
  return sent;
}

/// Each rank gives another number of the batch's rows, and the last of three gives none.
void take_steps(TopKLearner& learner, const LearnerShape& shape, const Team& team, const Device& device, Range steps) {
  for (Index step = steps.begin; step < steps.end; ++step) {
    const std::array<Index, 4> cuts{0, team.size == 1 ? 50 : 20, 50, 50};
    const auto mine = [&](Index width, std::string_view name) {
      return normal_tensor({50, width}, Random(step, name))
          .slice(0, cuts[team.rank], cuts[team.rank + 1])
          .to(torch_device(device));
    };
    learner.backward({mine(shape.d_in, "x"), mine(shape.output_width(), shape.d_out ? "y" : "x"), 50});
    learner.step(0.003, 60);
  }
}

/// That many ranks go on from the state `before`, unless they take the first step.
std::vector<Tensor> state_after(Range steps, int ranks, const LearnerShape& shape, const Tensor& mean,
                                const Device& device, const std::vector<Tensor>& before) {
  std::vector<Tensor> state(TopKLearner::state_arrays);
  on_team(ranks, [&](const Team& team) {
    TopKLearner learner(shape, mean, 0, device, team);
    for (Index i = 0; steps.begin > 0 && i < TopKLearner::state_arrays; ++i)
      learner.restore(i, [&](const Tensor& array) { array.copy_(before[i]); });
    take_steps(learner, shape, team, device, steps);
    for (Index i = 0; i < TopKLearner::state_arrays; ++i) {
      const Tensor whole = learner.state(i);
      if (team.rank == 0) state[i] = whole;
    }
  });
  return state;
}

TEST(TopKLearner, RanksLearnWhatOneRankDoesAndGoOnFromEachOthersState) {
  for (const LearnerShape& shape :
       {LearnerShape{12, 31, 14}, {12, 200, 3}, {12, 31, 4, 9, true, true}, {12, 31, 4, {}, false, true, {3, 14}}}) {
    for (const Device& device : devices()) {
      const Tensor mean = at::zeros({shape.output_width()}, torch_device(device));
      TopKLearner alone(shape, mean, 0, device);
      take_steps(alone, shape, {}, device, {0, 6});
      std::vector<Tensor> state;
      // BatchTopK's first step draws its candidates by rank, so all begin with one step alone.
      for (const auto& [size, steps] : {std::pair{1, Range{0, 1}}, {3, {1, 4}}, {2, {4, 6}}})
        state = state_after(steps, size, shape, mean, device, state);
      for (Index i = 0; i < TopKLearner::state_arrays; ++i)
        EXPECT_LT(relative_error(state[i], alone.state(i)), 1e-4) << shape.d_sae << " " << i;
    }
  }
}

TEST(TopKLearner, WhatRanksExchangeDoesNotGrowWithTheLatents) {
  for (const std::optional<Index> d_out : {std::optional<Index>(), {12}}) {
    for (const Index latents : {100, 10'000}) {
      const LearnerShape shape{12, latents, 4, d_out, false, d_out.has_value()};
      const Index sent = on_team(2, [&](const Team& team) {
        TopKLearner learner(shape, at::zeros({12}), 0, {}, team);
        take_steps(learner, shape, team, {}, {0, 3});
      });
      // Its inputs and targets, the prediction, and its candidates.
      EXPECT_LE(sent, 3 * (2 * 20 * 12 + 50 * 12 + 50 * 4 + 1));
    }
  }
}

TEST(TopKLearner, SilentLatentsFireAgainOnceThePatienceIsOver) {
  const Tensor x = normal_tensor({256, 12}, Random(0, "inputs")).div(std::sqrt(12));
  for (const auto& [patience, living] : {std::pair{1e9, 20}, {1000, 40}}) {
    TopKLearner learner({12, 40, 2}, at::zeros({12}), 0, {});
    learner.weights().encoder_bias.narrow(0, 0, 20).fill_(-0.5);
    const Tensor has_learnt = at::zeros({40}, at::kBool);
    for (int step = 0; step < 300; ++step) {
      learner.backward({x, x, 256});
      has_learnt.logical_or_(learner.gradients().decoder.ne(0).any(1));
      learner.step(0.01, patience);
    }
    EXPECT_EQ(has_learnt.sum().item<Index>(), living);
  }
}

TEST(TopKLearner, CountsTheLatentsThatWereSilentOnTheLastTokens) {
  const Tensor x = normal_tensor({256, 12}, Random(0, "inputs")).div(std::sqrt(12));
  TopKLearner learner({12, 20, 4}, at::zeros({12}), 0, {});
  for (Index step = 0; step < 5; ++step) {
    // Three more fall silent in each step.
    learner.weights().encoder_bias.narrow(0, 0, 3 * step).fill_(-100);
    learner.backward({x, x, 256});
    learner.step(1e-6);
  }
  for (Index steps = 1; steps <= 5; ++steps) EXPECT_EQ(learner.silent_latents(256 * steps), 3 * (5 - steps));
}

}  // namespace
}  // namespace mechgraph
