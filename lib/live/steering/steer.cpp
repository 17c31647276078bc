#include "live/steering/steer.hpp"

#include <numeric>

#include "base/progress.hpp"
#include "base/strings.hpp"
#include "features/inputs/pass_cost.hpp"
#include "io/hash.hpp"
#include "io/utf8.hpp"
#include "job/migrate/results.hpp"
#include "live/steering/steerer.hpp"

namespace mechgraph {
namespace {

constexpr Index most_continuations = 1'000'000;
constexpr const char* continuations_file = "continuations.csv";

/// pieces/NUMBER.json
struct SteeringPiece {
  std::string format = "mechgraph.steering-piece";
  Index version = format_version;
  std::string fingerprint;
  std::vector<Continuation> continuations;
};
MECHGRAPH_JSON(SteeringPiece, format, version, fingerprint, continuations)

/// Collective. The root gets the continuations of all ranks, in the order of the ranks.
void gather_continuations(const Communicator& comm, const SteeringPiece& mine, std::vector<Continuation>& all) {
  for (int rank = 0; rank < comm.size(); ++rank) {
    std::string text = rank == comm.rank() ? format_json_line(mine) : "";
    comm.broadcast(text, rank);
    if (comm.is_root())
      std::ranges::move(Json::parse(text).get<SteeringPiece>().continuations, std::back_inserter(all));
  }
}

}  // namespace

SteeringJob::SteeringJob(LiveModel& model, PromptSource source, SteerSettings settings)
    : model_(&model),
      settings_(std::move(settings)),
      file_(source.file.path),
      features_(model, settings_),
      weights_(&model.model_of(features_.places.front())),
      result_{.steered = features_.things, .clamps = settings_.set.has_value()},
      piece_prompts_(std::max<Index>(most_sequences / settings_.continuations_of_a_prompt(), 1)) {
  source.as_chat = settings_.as_chat;
  const Index positions = weights_->architecture().max_positions;
  const auto add = [&](const PromptRow& row) {
    SteeredPrompt prompt{row.number, row.document.text, weights_->row_of(row.document)};
    if (!row.document.ids.empty()) prompt.text = escape_invalid_bytes(weights_->tokenizer().decode(row.document.ids));
    if (std::ssize(prompt.ids) + settings_.tokens > positions)
      bad_input("the prompt {:?} has {} tokens, and {} more would pass the model's {} positions. Lower --tokens",
                shortened(prompt.text, 60), with_commas(std::ssize(prompt.ids)), with_commas(settings_.tokens),
                with_commas(positions));
    result_.prompts.push_back(std::move(prompt));
    if (std::ssize(result_.prompts) * settings_.continuations_of_a_prompt() > most_continuations)
      bad_input("these prompts, strengths and samples make more than {} continuations",
                with_commas(most_continuations));
  };
  result_.empty_rows = source.read(weights_->tokenize().options(), PromptFile::Text::prompt_on_each_line, add);
  // All downloads come before the work, and so before a submitted job starts.
  weights_->whole_files();
  weights_->end_ids();
}

std::string SteeringJob::fingerprint() {
  Json inputs{precision_name(precision()), settings_.amounts()};
  for (const SteeredPrompt& prompt : result_.prompts) inputs.push_back({prompt.row, prompt.ids});
  for (std::size_t i = 0; i < features_.things.size(); ++i) {
    const RunSummary& run = model_->runs()[features_.places[i]].reader().summary;
    inputs.push_back({run.inputs.identity(), run.activations_checksum, features_.things[i].features});
  }
  inputs.push_back(features_.promoted);
  return fingerprint_of(inputs.dump(), settings_.options());
}

JobPlan SteeringJob::plan() {
  LiveSettings live = model_->settings();
  JobPlan plan{.config = format_config(
                   "job", file_.empty() ? "steer RUN PROMPT" : "steer RUN",
                   join({{path_option("file", file_, ""), live.precision_option()}, settings_.options()}), {}),
               .costly = {{"pieces/*", fingerprint(), "continuations of other prompts, features or options"}},
               .late_files = {ResultFolder::summary_file, continuations_file}};
  plan.other_inputs = {model_->folder()};
  // The result has the features' names, which may quote the run's text.
  for (const Index run : features_.runs()) plan.texts.push_back(model_->runs()[run].reader().folder.graphs());
  if (!file_.empty()) plan.texts.push_back(file_);
  return plan;
}

std::vector<Stage> SteeringJob::stages() {
  const std::string own = fingerprint();
  std::vector<Stage> all(ceil_div(std::ssize(result_.prompts), piece_prompts_));
  for (std::size_t piece = 0; piece < all.size(); ++piece)
    all[piece] = {"steer", fmt::format("pieces/{:06}.json", piece), own, {ResultFolder::summary_file}};
  return all;
}

std::vector<Index> SteeringJob::due_pieces(Output* out) {
  if (out != nullptr) {
    out->start(plan());
    return out->due(stages());
  }
  std::vector<Index> all(ceil_div(std::ssize(result_.prompts), piece_prompts_));
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::span<const SteeredPrompt> SteeringJob::prompts_of(Index piece) const {
  const std::span<const SteeredPrompt> rest = std::span(result_.prompts).subspan(piece * piece_prompts_);
  return rest.first(std::min(piece_prompts_, std::ssize(rest)));
}

SteeringResult SteeringJob::run(const Communicator& comm, Output* out) {
  const std::vector<Index> due = due_pieces(out);
  const std::vector<Stage> saved = out == nullptr ? std::vector<Stage>() : stages();
  if (due.size() < saved.size())
    note(fmt::format("steer: {} of {} pieces already done", saved.size() - due.size(), saved.size()));
  std::optional<Steerer> steerer;
  if (!due.empty()) comm.agree([&] { steerer.emplace(*model_, features_, settings_); });
  const SharedFiles files = out == nullptr || due.empty() ? SharedFiles() : out->share(subset(saved, due));

  SteeringResult result = result_;
  std::optional<Progress> progress;
  if (due.size() > 1) progress.emplace("steer", "pieces", std::ssize(due));
  for (Index first = 0; first < std::ssize(due); first += comm.size()) {
    SteeringPiece made;
    comm.agree([&] {
      if (first + comm.rank() >= std::ssize(due)) return;
      const Index piece = due[first + comm.rank()];
      made.continuations = steerer.value().continue_prompts(prompts_of(piece), piece * piece_prompts_);
      if (out == nullptr) return;
      made.fingerprint = saved[piece].fingerprint;
      write_file(files.target(saved[piece].file), format_json_line(made) + "\n");
    });
    if (out == nullptr) gather_continuations(comm, made, result.continuations);
    if (progress) progress->update(std::min<Index>(first + comm.size(), std::ssize(due)));
  }

  comm.on_root([&] {
    for (const Stage& stage : saved) {
      std::ranges::move(read_result<SteeringPiece>(out->folder() / stage.file).continuations,
                        std::back_inserter(result.continuations));
    }
    if (settings_.has_controls) result.add_figures(settings_.tries_strengths());
    if (out == nullptr) return;
    Json summary = result;
    summary.erase("continuations");
    summary.update({{"fingerprint", saved.front().fingerprint}, {"pieces", column(saved, &Stage::file)}});
    out->finish(summary, {{continuations_file, continuation_table(result)}});
  });
  return result;
}

JobCost SteeringJob::cost(const Machine& machine, Output* preview) {
  const Architecture& model = weights_->architecture();
  const Device left = weights_->beside_whole(features_.runs(), machine.device);
  const auto each = static_cast<double>(settings_.continuations_of_a_prompt());
  const double passes = settings_.has_controls ? 2 : 1;
  Work work{"steer"};
  Index longest = 0;
  for (const Index piece : due_pieces(preview)) {
    for (const SteeredPrompt& prompt : prompts_of(piece)) {
      const Index length = std::ssize(prompt.ids) + settings_.tokens;
      longest = std::max(longest, length);
      work.flop += each * passes * WholeModel::flop(model, length, settings_.tokens);
      // A token has about five bytes of text and six of id in its piece, and its text again in the table.
      if (preview != nullptr) work.disk_bytes += each * (250 + 16.0 * settings_.tokens);
    }
  }
  JobCost cost;
  if (longest == 0) return cost;
  const Index sequences = std::min(WholeModel::sequences_at_once(model, longest, left),
                                   std::ssize(prompts_of(0)) * settings_.continuations_of_a_prompt());
  work.device_bytes = machine.taken_by(left.budget) + sequences * WholeModel::bytes_per_sequence(model, longest, left);
  work.host_bytes = reading_bytes(model, {}, machine.device);
  cost.add(machine, work);
  cost.add_note("Each new token reads all weights, so few continuations take longer than their FLOPs say.");
  return cost;
}

}  // namespace mechgraph
