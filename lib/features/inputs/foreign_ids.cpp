#include "features/inputs/foreign_ids.hpp"

#include <cmath>

#include "base/progress.hpp"
#include "base/strings.hpp"
#include "engine/dictionary/pass_model.hpp"
#include "io/utf8.hpp"
#include "load/text/plain_english.hpp"

namespace mechgraph {
namespace {

constexpr Index most_judged_tokens = 512;
constexpr Index least_judged_tokens = 32;
constexpr Index judged_row_tokens = 128;

/// About the first `most_judged_tokens`, in rows that leave room for BOS.
Ragged<TokenId> short_rows(const Ragged<TokenId>& rows, const Architecture& model) {
  const Index length = std::max<Index>(std::min(judged_row_tokens, model.max_positions) - 1, 1);
  Ragged<TokenId> cut;
  for (Index i = 0; i < rows.rows() && cut.total() < most_judged_tokens; ++i)
    cut.push_back_in_pieces(rows[i].first(std::min(rows.range(i).size(), most_judged_tokens)), length);
  return cut;
}

/// Whether nearly all rows are what the tokenizer makes of their own text. Another tokenizer's ids spell a jumble of
/// pieces, which this one would cut differently.
bool are_canonical(const Ragged<TokenId>& rows, const Tokenizer& tokenizer) {
  Index canonical = 0;
  for (Index i = 0; i < rows.rows(); ++i) {
    const std::string text = tokenizer.decode(rows[i]);
    if (is_utf8(text) && std::ranges::equal(tokenizer.encode_continuation(text), rows[i]))
      canonical += rows.range(i).size();
  }
  return canonical >= 0.75 * rows.total();
}

/// The whole model, for its loss on a few rows.
class NextTokenLoss {
 public:
  NextTokenLoss(const Checkpoint& checkpoint, const PassPlan& plan)
      : model_(checkpoint, checkpoint.architecture().layers(), plan) {}

  /// The mean cross-entropy in nats, with BOS before each row.
  double operator()(const Ragged<TokenId>& rows) {
    std::vector<Ragged<TokenId>> seen(rows.rows(), {.values = {model_.architecture().bos}});
    std::vector<TappedBatch> batches;
    for (Index i = 0; i < rows.rows(); ++i) {
      seen[i].push_back(rows[i].first(rows[i].size() - 1));
      batches.emplace_back(&seen[i]);
    }
    const std::vector<Tensor> streams = model_.last_streams(std::move(batches));
    const std::shared_ptr<const Head> head = model_.head();
    double sum = 0;
    for (Index i = 0; i < rows.rows(); ++i) {
      const Tensor next = to_tensor(std::vector<Index>(rows[i].begin(), rows[i].end()), model_.device()).unsqueeze(1);
      sum -= head->predict(streams[i]).gather(1, next).sum().item<double>();
    }
    return sum / rows.total();
  }

 private:
  PassModel model_;
};

/// None if it cannot be fetched, or does not fit the device even in turn.
std::optional<NextTokenLoss> load_whole_model(const PretrainedModel& model, const Device& device) try {
  PassMember rows;
  rows.recipe.context_size = judged_row_tokens;
  rows.name = "the rows of ids";
  const PassPlan plan = plan_pass(model.architecture, {rows}, device, PassKind::splicing);
  HubSettings hub = HubSettings::from_environment();
  hub.hashes = false;
  return std::make_optional<NextTokenLoss>(*locate_model(model.resolved, hub).checkpoint(), plan);
} catch (const InputError& error) {
  warn(fmt::format("corpus: the model's tokenizer would not write these ids, and their loss cannot be checked: {}",
                   error.what()));
  return std::nullopt;
}

}  // namespace

void refuse_foreign_ids(const Ragged<TokenId>& rows, const PretrainedModel& model, const Tokenizer& tokenizer,
                        const Device& device) {
  const Ragged<TokenId> judged = short_rows(rows, model.architecture);
  if (judged.total() < least_judged_tokens || are_canonical(judged, tokenizer)) return;
  std::optional<NextTokenLoss> loss_on = load_whole_model(model, device);
  if (!loss_on) return;
  const double guessing = std::log(model.architecture.vocabulary);
  const double loss = (*loss_on)(judged);
  if (loss <= guessing) return;
  // An untrained model is no better than a guess on any text, so its loss says nothing about the ids.
  const double on_english = (*loss_on)(short_rows(plain_english(tokenizer), model.architecture));
  if (on_english > 0.8 * guessing) return;
  bad_input(
      "the corpus's token ids are most likely another model's. {} has a loss of {:.1f} on them, where guessing has "
      "{:.1f} and plain English {:.1f}, and reads them as \"{}\". Give the text, or ids from this model's tokenizer. "
      "If "
      "they are meant to be random, go on with --corpus.check false",
      model.resolved.name, loss, guessing, on_english, shortened(printable(tokenizer.decode(judged[0])), 60));
}

}  // namespace mechgraph
