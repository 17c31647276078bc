#include "circuits/pipeline/task_check.hpp"

#include <cmath>

#include "base/memory.hpp"
#include "base/strings.hpp"
#include "circuits/analysis/assessment.hpp"
#include "engine/layers/head.hpp"
#include "engine/model/transformer.hpp"
#include "job/ranks/partition.hpp"

namespace mechgraph {
namespace {

constexpr Index most_checked_prompts = 400;
/// A model that beats the baseline by `plain_margin` on the first `first_checked_prompts` is checked no further.
constexpr Index first_checked_prompts = 32;
constexpr double plain_margin = 0.1;
constexpr Index checked_per_batch = 16;

/// How the model answers one prompt.
struct Reply {
  bool is_right;
  /// Minus the log-probability of its likeliest good answer and of its likeliest bad one, averaged. Both should fit the
  /// prompt, and a wrong id may do so by luck.
  float loss;
};

/// The model without gates, which need not be one that circuits support.
class PlainModel {
 public:
  PlainModel(const Checkpoint& checkpoint, const Architecture& model, const Device& device)
      : device_(device),
        last_{model.layers() - 1, Hook::Point::resid_post},
        // With Passes::forward, oneDNN would keep too few kernels for the search that follows.
        transformer_(checkpoint, model.layers(), device, Passes::both),
        head_(Head::for_predictions(checkpoint, device)) {}

  /// Collective. `text` is the prompt or its corrupt version.
  std::vector<Reply> replies(const Communicator& comm, Prompts prompts, std::vector<TokenId> Prompt::* text) {
    const Range mine = BlockPartition{std::ssize(prompts), comm.size()}.range(comm.rank());
    std::vector<Reply> found;
    for (Index first = mine.begin; first < mine.end; first += checked_per_batch)
      add_replies(prompts.subspan(first, std::min(checked_per_batch, mine.end - first)), text, found);
    found = comm.all_gather(found);
    if (std::ranges::any_of(found, [](const Reply& reply) { return !std::isfinite(reply.loss); }))
      throw AgreedFailure("the model's logits are NaN or infinite");
    return found;
  }

 private:
  void add_replies(Prompts batch, std::vector<TokenId> Prompt::* text, std::vector<Reply>& found) {
    Ragged<TokenId> sequences;
    std::vector<Index> ends;
    for (const Prompt& prompt : batch) {
      sequences.push_back(prompt.*text);
      ends.push_back(sequences.total() - 1);
    }
    std::vector<float> log_probabilities;
    const Tap read{last_, [&](const Tensor& stream) {
                     log_probabilities =
                         to_vector<float>(head_.predict(stream.index_select(0, to_tensor(ends, device_))));
                   }};
    transformer_.forward(sequences, {&read, 1});
    const std::size_t vocabulary = log_probabilities.size() / batch.size();
    for (std::size_t i = 0; i < batch.size(); ++i) {
      float loss = 0;
      const auto mean_of = [&](const std::vector<TokenId>& answers) {
        double sum = 0;
        float highest = -HUGE_VALF;
        for (const TokenId token : answers) {
          sum += log_probabilities[i * vocabulary + token];
          highest = std::max(highest, log_probabilities[i * vocabulary + token]);
        }
        loss -= highest / 2;
        return sum / std::ssize(answers);
      };
      const bool is_right = mean_of(batch[i].good) > mean_of(batch[i].bad);
      found.push_back({is_right, loss});
    }
  }

  Device device_;
  Hook last_;
  Transformer transformer_;
  Head head_;
};

double share_right(const std::vector<Reply>& replies) {
  return static_cast<double>(std::ranges::count(replies, true, &Reply::is_right)) / std::ssize(replies);
}

std::string fault_of_ids(const Task& task, const std::vector<Reply>& replies, Index vocabulary) {
  double loss = 0;
  for (const Reply& reply : replies) loss += double{reply.loss} / std::ssize(replies);
  if (!task.has_ids() || loss <= std::log(vocabulary)) return "";
  return fmt::format(
      "the answers' ids seem to be those of another tokenizer. This model reads the first item's as {}, and its loss "
      "on the answers is {:.1f}, where guessing gives {:.1f}",
      task.answers_as_read().value_or(""), loss, std::log(vocabulary));
}

std::string baseline_name(double baseline, bool is_interchange) {
  if (baseline == 0.5) return "chance";
  return fmt::format(
      "the {} of {}", percentage(baseline),
      is_interchange ? "the empty circuit, which sees only the corrupt prompts" : "the best constant answer");
}

/// Collective.
std::string fault_on(const Communicator& comm, PlainModel& model, const Task& task, Ablation ablation,
                     Index vocabulary) {
  const bool is_interchange = ablation == Ablation::interchange;
  const std::vector<Prompt> sample = task.sample(most_checked_prompts, is_interchange);
  for (Index count = std::min(first_checked_prompts, std::ssize(sample));; count = std::ssize(sample)) {
    const Prompts some = Prompts(sample).first(count);
    const std::vector<Reply> replies = model.replies(comm, some, &Prompt::tokens);
    if (std::string fault = fault_of_ids(task, replies, vocabulary); !fault.empty()) return fault;
    const double empty = is_interchange ? share_right(model.replies(comm, some, &Prompt::corrupt)) : 0;
    const double baseline = baseline_accuracy(sample, ablation, empty);
    const bool is_whole = count == std::ssize(sample);
    if (is_clearly_above(share_right(replies), count, baseline + (is_whole ? 0 : plain_margin))) return "";
    if (!is_whole) continue;
    const std::optional<std::string>& answers = task.answers_as_read();
    return fmt::format("the full model gets {} of {} prompts right, which is not clearly above {}{}",
                       percentage(share_right(replies)), with_commas(count), baseline_name(baseline, is_interchange),
                       answers ? ". The first item's answers are " + *answers : "");
  }
}

}  // namespace

Budget left_by_task_check(const Architecture& model, const Device& device) {
  return device.budget.less(
      Transformer::weight_bytes(model, model.layers(), device, Passes::both) + Head::weight_bytes(model, device),
      "the model's weights");
}

std::string task_fault(const Communicator& comm, const Task& task, const PretrainedModel& model, const Device& device,
                       Ablation ablation) {
  const Architecture& architecture = model.architecture;
  std::optional<PlainModel> plain;
  comm.agree(
      [&] { plain.emplace(*model.checkpoint(), architecture, device.with(left_by_task_check(architecture, device))); });
  std::string fault = fault_on(comm, plain.value(), task, ablation, architecture.vocabulary);
  plain.reset();
  release_freed_memory();
  return fault;
}

void require_sound_task(const Communicator& comm, const Task& task, const PretrainedModel& model, const Device& device,
                        Ablation ablation) {
  if (task.settings().check == false) return;
  const std::string fault = task_fault(comm, task, model, device, ablation);
  if (fault.empty()) return;
  throw AgreedError(fmt::format(
      "{}. No result on this task would show how the model does it. Check the answers and the corrupt prompts, take a "
      "stronger model, or go on with --task.check false",
      fault));
}

}  // namespace mechgraph
