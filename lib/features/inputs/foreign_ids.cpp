#include "features/inputs/foreign_ids.hpp"

#include <cmath>

#include "base/progress.hpp"
#include "base/strings.hpp"
#include "engine/layers/head.hpp"
#include "engine/model/transformer.hpp"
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
  NextTokenLoss(const Checkpoint& checkpoint, const Device& device)
      : model_(checkpoint.architecture()),
        device_(device),
        transformer_(checkpoint, model_.layers(), device),
        head_(Head::for_predictions(checkpoint, device)) {}

  /// The mean cross-entropy in nats, with BOS before each row.
  double operator()(const Ragged<TokenId>& rows) {
    double sum = 0;
    for (Index i = 0; i < rows.rows(); ++i) {
      Ragged<TokenId> seen{.values = {model_.bos}};
      seen.push_back(rows[i].first(rows[i].size() - 1));
      const Tensor next = to_tensor(std::vector<Index>(rows[i].begin(), rows[i].end()), device_).unsqueeze(1);
      const Tap last{{model_.layers() - 1, Hook::Point::resid_post},
                     [&](const Tensor& stream) { sum -= head_.predict(stream).gather(1, next).sum().item<double>(); }};
      transformer_.forward(seen, {&last, 1});
    }
    return sum / rows.total();
  }

 private:
  Architecture model_;
  Device device_;
  Transformer transformer_;
  Head head_;
};

/// None if it cannot be fetched, or does not fit the device.
std::optional<NextTokenLoss> load_whole_model(const PretrainedModel& model, const Device& device) try {
  const Architecture& sizes = model.architecture;
  device.budget.less(Transformer::weight_bytes(sizes, sizes.layers(), device) + Head::weight_bytes(sizes, device),
                     "the whole model");
  HubSettings hub = HubSettings::from_environment();
  hub.hashes = false;
  return std::make_optional<NextTokenLoss>(*locate_model(model.resolved, hub).checkpoint(), device);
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
