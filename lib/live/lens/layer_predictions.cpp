#include "live/lens/layer_predictions.hpp"

#include "base/strings.hpp"
#include "features/pipeline/logits.hpp"

namespace mechgraph {
namespace {

constexpr Index most_predictions = 10'000'000;
constexpr std::size_t shown_positions = 6;

struct LensText {
  Index row;
  std::vector<TokenId> ids;
  /// 1 if the first is BOS.
  Index skipped;
};

std::vector<LensText> read_lens_texts(const RunModel& weights, const PromptSource& source, Index top) {
  const Architecture& model = weights.architecture();
  std::vector<LensText> texts;
  Index tokens = 0;
  source.read(weights.tokenize().options(), PromptFile::Text::one_prompt, [&](const PromptRow& row) {
    std::vector<TokenId> ids = weights.row_of(row.document);
    const Index skipped = ids.front() == weights.tokenize().options().markers.start() ? 1 : 0;
    if (std::ssize(ids) > model.max_positions)
      bad_input("a text has {} tokens, but the model reads at most {}", with_commas(std::ssize(ids)),
                with_commas(model.max_positions));
    tokens += std::ssize(ids) - skipped;
    if (tokens * model.layers() * top > most_predictions)
      bad_input("the tokens, the blocks and --top make more than {} predictions", with_commas(most_predictions));
    if (std::ssize(ids) > skipped) texts.push_back({row.number, std::move(ids), skipped});
  });
  if (texts.empty()) bad_input("the text has no tokens");
  return texts;
}

/// Appends to each token its likeliest successors, as the head reads that row of `stream`.
void add_predictions(RunModel& weights, const Tensor& stream, Index top, std::span<TokenPredictions> tokens) {
  const Tokenizer& tokenizer = weights.tokenizer();
  top = std::min(top, tokenizer.size());
  for (Index first = 0; first < stream.size(0); first += predicted_tokens) {
    const auto [values, places] = weights.whole()
                                      .head.predict(stream.slice(0, first, first + predicted_tokens))
                                      .slice(1, 0, tokenizer.size())
                                      .topk(top);
    const std::vector<float> probabilities = to_vector<float>(values.exp());
    const std::vector<TokenId> ids = to_vector<TokenId>(places);
    for (Index i = 0; i < std::ssize(ids); ++i) {
      std::vector<std::vector<PredictedToken>>& blocks = tokens[first + i / top].blocks;
      if (i % top == 0) blocks.emplace_back();
      blocks.back().push_back({ids[i], weights.text_of(ids[i]), probabilities[i]});
    }
  }
}

/// What the later blocks make of the stream after one block, to first order around the mean stream. Without that mean
/// the matrix alone predicts far worse than the logit lens. The weight is undefined if the run has no such matrix.
Affine later_blocks(const std::optional<LensFile>& lens, Index layer, const Architecture& model) {
  const Hook hook{layer, Hook::Point::resid_post};
  const Tensor jacobian = jacobian_in(lens, hook, model);
  if (!lens || !jacobian.defined()) return {};
  const auto centre = [&](const std::string& name) {
    return to_tensor(lens->read(LensFile::centre_of(name), {model.d_model}), {});
  };
  return {jacobian.t(), centre(LensFile::last_stream).sub_(jacobian.mv(centre(hook.name())))};
}

Tensor through(const Affine& later, const Tensor& stream) {
  if (!later.weight.defined()) return stream;
  return later.bias.to(stream.device()).addmm(stream, later.weight.to(stream.device()));
}

}  // namespace

LayerPredictions predict_by_layer(LiveModel& model, const PromptSource& source, Index top) {
  RunModel& weights = model.model_of(0);
  const std::vector<LensText> texts = read_lens_texts(weights, source, top);
  const RunReader& run = model.runs().front().reader();
  const std::optional<LensFile> lens = LensFile::open(run.folder, run.lens_identity());
  WholeModel& whole = weights.whole();
  LayerPredictions found;
  std::vector<Affine> maps;
  for (Index layer = 0; layer + 1 < whole.architecture().layers(); ++layer)
    found.lenses.emplace_back(
        maps.emplace_back(later_blocks(lens, layer, whole.architecture())).weight.defined() ? "jacobian" : "logit");
  maps.emplace_back();
  found.lenses.emplace_back("model");

  for (const LensText& text : texts) {
    if (stop_requested()) throw Stopped();
    const std::size_t first = found.tokens.size();
    for (Index i = text.skipped; i < std::ssize(text.ids); ++i) {
      found.tokens.push_back({source.has_rows() ? std::optional(text.row) : std::nullopt, i - text.skipped, text.ids[i],
                              weights.text_of(text.ids[i])});
    }
    std::vector<Tap> taps;
    taps.reserve(maps.size());
    for (const Affine& later : maps) {
      taps.push_back({{std::ssize(taps), Hook::Point::resid_post}, [&](const Tensor& stream) {
                        add_predictions(weights, through(later, stream.slice(0, text.skipped)), top,
                                        std::span(found.tokens).subspan(first));
                      }});
    }
    Ragged<TokenId> sequences;
    sequences.push_back(text.ids);
    whole.transformer.forward(sequences, taps);
  }
  return found;
}

JobCost layer_prediction_cost(LiveModel& model, const PromptSource& source, Index top,
                              const std::function<Machine(Precision)>& machine) {
  RunModel& weights = model.model_of(0);
  const Machine used = machine(weights.precision());
  const Architecture& architecture = weights.architecture();
  Work work{"probe", 0, used.taken_by(weights.beside_whole({}, used.device).budget)};
  for (const LensText& text : read_lens_texts(weights, source, top))
    work.flop += WholeModel::flop(architecture, std::ssize(text.ids), std::ssize(text.ids) * architecture.layers());
  weights.whole_files();
  JobCost cost;
  cost.add(used, work);
  return cost;
}

Document layer_document(const LayerPredictions& predictions) {
  Document document;
  const std::vector<TokenPredictions>& all = predictions.tokens;
  for (auto start = all.begin(); start != all.end();) {
    const auto end =
        std::find_if(start + 1, all.end(), [](const TokenPredictions& token) { return token.position == 0; });
    const std::span<const TokenPredictions> text(start, end);
    Table table{{"block", "lens"}};
    for (const std::string& lens : predictions.lenses) table.push_back({std::to_string(table.size() - 1), lens});
    for (const TokenPredictions& token : text.last(std::min(text.size(), shown_positions))) {
      table.front().push_back(fmt::format("after {:?}", token.text));
      for (std::size_t block = 0; block < token.blocks.size(); ++block) {
        const PredictedToken& best = token.blocks[block].front();
        table[block + 1].push_back(fmt::format("{:?} {:.0f}%", best.text, 100 * best.probability));
      }
    }
    if (start->row) document.heading(fmt::format("row {}", start->row.value()));
    document.table(table);
    start = end;
  }
  if (std::ranges::count(predictions.lenses, "jacobian") == 0)
    document.text("The run has no Jacobian lens for these blocks. `mechgraph lens` fits one.");
  return document;
}

}  // namespace mechgraph
