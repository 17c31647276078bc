#include "effects/pipeline/task_patching.hpp"

#include <cmath>

#include "circuits/pipeline/experiment.hpp"
#include "circuits/pipeline/task_check.hpp"
#include "effects/pipeline/prompt_choice.hpp"
#include "effects/pipeline/summed_piece.hpp"
#include "engine/effects/prompt_groups.hpp"
#include "io/ini.hpp"
#include "io/published_paths.hpp"
#include "job/document/chart.hpp"

namespace mechgraph {
namespace {

constexpr const char* patching_file = "patching.csv";
/// For each prompt that is wanted, the stream's map chooses among this many.
constexpr Index drawn_per_prompt = 40;
/// The check of a task compares accuracies, which a few prompts do not have. Their map needs only a gap.
constexpr Index fewest_checked_prompts = 10;

/// The most prompts that agree in their length, in where their corrupt versions differ, and in where they have their
/// answers.
std::vector<Prompt> largest_aligned_group(Prompts prompts) {
  std::map<std::vector<std::array<bool, 3>>, std::vector<Prompt>> groups;
  for (const Prompt& prompt : prompts) {
    std::vector<std::array<bool, 3>> roles(prompt.tokens.size());
    std::ranges::transform(prompt.tokens, prompt.corrupt, roles.begin(), [&](TokenId token, TokenId corrupt) {
      return std::array{token != corrupt, std::ranges::count(prompt.good, token) > 0,
                        std::ranges::count(prompt.bad, token) > 0};
    });
    groups[roles].push_back(prompt);
  }
  return std::ranges::max_element(groups, {}, [](const auto& group) { return group.second.size(); })->second;
}

std::vector<PatchSite> stream_sites(const Architecture& model, Index positions) {
  std::vector<PatchSite> sites;
  for (Index layer = 0; layer < model.layers(); ++layer) {
    for (Index position = 0; position < positions; ++position)
      sites.push_back({PatchSite::Kind::stream, layer, position});
  }
  return sites;
}

std::vector<PatchSite> node_sites(const Architecture& model) {
  std::vector<PatchSite> sites;
  for (Index layer = 0; layer < model.layers(); ++layer) {
    for (Index head = 0; head < model.blocks[layer].mixer_heads(); ++head)
      sites.push_back({PatchSite::Kind::head, layer, head});
    sites.push_back({PatchSite::Kind::mlp, layer});
  }
  return sites;
}

/// Sums over prompts of a patch's change of the logit difference, and of the gap that a patch of everything gives.
struct ChangeSums {
  static constexpr Index size = 6;
  double receiver, gap, gap_squares, change, change_squares, products;

  static ChangeSums at(std::span<const double> sums) { return {sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]}; }
  static void add(double receiver, double gap, double change, std::span<double> sums) {
    const std::array terms{receiver, gap, gap * gap, change, change * change, change * gap};
    std::ranges::transform(terms, sums.first(size), sums.begin(), std::plus());
  }

  double share() const { return change / gap; }
  /// The standard error of a ratio of means, by the delta method.
  double error(Index count) const {
    if (count < 2) return NAN;
    const double residuals = change_squares - 2 * share() * products + share() * share() * gap_squares;
    return std::sqrt(std::max(residuals, 0.0) * count / (count - 1)) / std::abs(gap);
  }
};

}  // namespace

Options PatchingSettings::options() {
  return join(
      {without(task.options(), {"task.swap-answers", "task.train-size", "task.validation-size", "task.test-size"}),
       {integer_option("prompts", prompts, 1, 2000, "the most prompts to average each map over"),
        choice_option("direction", direction, {"restore", "corrupt"},
                      "restore patches the prompt's activations into the corrupt prompt; corrupt does the "
                      "opposite")},
       model.options(),
       compute.options()});
}

TaskPatching::TaskPatching(const Communicator& comm, Device device, PatchingSettings settings)
    : device_(std::move(device)),
      settings_(std::move(settings)),
      pretrained_(comm.root_first([&] { return locate_model(settings_.model, HubSettings::for_rank(comm.rank())); })),
      tokenizer_(comm.agreed([&] { return Tokenizer(pretrained_.tokenizer, pretrained_.architecture.vocabulary); })),
      task_(comm.agreed([&] {
        return Task(settings_.task, tokenizer_, pretrained_.architecture.bos, pretrained_.architecture.max_positions);
      })) {
  comm.broadcast(pretrained_.sha256);
  comm.agree([&] {
    const Architecture& model = pretrained_.architecture;
    task_.require_corrupt("patching", "");
    std::vector<Prompt> sample = task_.sample(drawn_per_prompt * settings_.prompts, true);
    std::erase_if(sample, [](const Prompt& prompt) { return prompt.corrupt == prompt.tokens; });
    if (sample.empty())
      bad_input("in {}, each corrupt prompt equals its prompt, so there is nothing to patch", settings_.task.name);
    device_.budget =
        device_.budget.less(PromptModel::weight_bytes(model, device_, Passes::forward), "the model's weights");
    const std::vector<Prompt> aligned = largest_aligned_group(sample);
    example_ = aligned.front();
    stream_ = sweep_of("stream", aligned, stream_sites(model, std::ssize(example_.tokens)));
    nodes_ = sweep_of("nodes", sample, node_sites(model));
  });
  task_.note_dropped(true);
  settings_.model = pretrained_.resolved;
  settings_.task = task_.settings();
  fingerprint_ = fingerprint_of(
      pretrained_.sha256 + task_.fingerprint(),
      without(without_machine_options(settings_.options()), {"task", "task.check", "model.name", "model.revision"}));
}

Index TaskPatching::bytes_per_token(Index longest) const {
  // The donor's three activations in each block take less than one dictionary there would.
  const Architecture& model = pretrained_.architecture;
  return PromptModel::bytes_per_token(model, model.layers(), longest, device_);
}

TaskPatching::Sweep TaskPatching::sweep_of(std::string name, Prompts prompts, std::vector<PatchSite> sites) const {
  Sweep sweep{std::move(name), sorted_by_length(first_prompts(prompts, settings_.prompts)), std::move(sites)};
  if (settings_.direction == "corrupt") {
    for (Prompt& prompt : sweep.prompts) std::swap(prompt.tokens, prompt.corrupt);
  }
  const Index longest = std::ssize(sweep.prompts.back().tokens);
  device_.budget.less(longest * bytes_per_token(longest), fmt::format("the activations of {} tokens", longest));
  sweep.batches = cut_prompts(sweep.prompts,
                              device_.budget.rows(bytes_per_token(longest), device_.traits().batch_tokens / 4), false);
  return sweep;
}

JobPlan TaskPatching::plan() const {
  PatchingSettings settings = settings_;
  return {.texts = task_.is_file() ? std::vector<Path>{settings.task.name} : std::vector<Path>(),
          .config = format_config("measurement", "circuit patch", without_machine_options(settings.options()), {}),
          .costly = {costly_sums("pieces/*", fingerprint_, {patching_file}),
                     costly_sums(ResultFolder::summary_file, fingerprint_, {patching_file})},
          .late_files = {patching_file, ResultFolder::summary_file, ResultFolder().report_page()}};
}

JobCost TaskPatching::cost(const Machine& machine) const {
  const Architecture& model = pretrained_.architecture;
  JobCost cost;
  for (const Sweep* sweep : {&stream_, &nodes_}) {
    const Index longest = std::ssize(sweep->prompts.back().tokens);
    const double whole = model.flop_per_token(model.layers(), longest);
    double flop = 2 * whole * longest;
    for (const PatchSite& site : sweep->sites) {
      flop += (whole - model.flop_per_token(site.layer, longest)) *
              (longest - (site.kind == PatchSite::Kind::stream ? site.place : 0));
    }
    cost.add(machine, {.name = sweep->name,
                       .flop = flop * std::ssize(sweep->prompts),
                       .device_bytes = machine.taken_by(device_.budget) +
                                       sweep->batches.front().size() * longest * bytes_per_token(longest),
                       .disk_bytes = 5e5});
  }
  return cost;
}

PatchMap TaskPatching::measure(Output& out, const Sweep& sweep, std::vector<std::string> columns) {
  const auto start = [&](Index number) {
    if (!model_) model_.emplace(*pretrained_.checkpoint(), std::vector<PlacedDictionary>(), device_, Passes::forward);
    const Range range = sweep.batches[number];
    const auto batch =
        std::make_shared<BatchPatching>(*model_, Prompts(sweep.prompts).subspan(range.begin, range.size()));
    return [&, batch](Index site, std::span<double> sums) {
      const std::vector<float> patched = batch->patched(sweep.sites[site]);
      for (std::size_t i = 0; i < patched.size(); ++i) {
        const double receiver = batch->of_receiver()[i];
        ChangeSums::add(receiver, batch->of_donor()[i] - receiver, patched[i] - receiver,
                        sums.subspan(site * ChangeSums::size));
      }
    };
  };
  const auto check = [&] {
    if (&sweep == &stream_ && std::ssize(task_.sample(fewest_checked_prompts, true)) == fewest_checked_prompts)
      require_sound_task(out.comm(), task_, pretrained_, device_, Ablation::interchange);
  };
  const Index sites = std::ssize(sweep.sites);
  const std::vector<double> sums =
      sum_over_batches(out, {sweep.name, fingerprint_, sites * ChangeSums::size, ResultFolder::presentation()},
                       {sweep.batches, sites, start, check});

  const Index count = std::ssize(sweep.prompts);
  const ChangeSums first = ChangeSums::at(sums);
  PatchMap map{count, (first.receiver + first.gap) / count, first.receiver / count, std::move(columns)};
  if (settings_.direction == "corrupt") std::swap(map.logit_diff, map.corrupt_logit_diff);
  map.errors = map.shares = {static_cast<std::size_t>(pretrained_.architecture.layers()),
                             std::vector<double>(map.columns.size(), NAN)};
  for (Index i = 0; i < sites; ++i) {
    const auto& [kind, layer, place] = sweep.sites[i];
    const ChangeSums own = ChangeSums::at(std::span(sums).subspan(i * ChangeSums::size));
    const Index column = kind == PatchSite::Kind::mlp ? std::ssize(map.columns) - 1 : place;
    map.shares[layer][column] = own.share();
    map.errors[layer][column] = own.error(count);
  }
  return map;
}

PatchingResult TaskPatching::run(Output& out) {
  out.start(plan());
  const auto texts_of = [&](const std::vector<TokenId>& tokens) {
    std::vector<std::string> texts(tokens.size());
    std::ranges::transform(tokens, texts.begin(), [&](TokenId token) { return tokenizer_.decode({&token, 1}); });
    return texts;
  };
  std::vector<std::string> nodes = numerals(std::ranges::max(nodes_.sites, {}, &PatchSite::place).place + 1);
  nodes.emplace_back("mlp");
  PatchingResult result;
  with_relative_names(setting_of(pretrained_, task_, "interchange", true), out.folder()).get_to<CircuitSetting>(result);
  result.fingerprint = fingerprint_;
  result.direction = settings_.direction;
  result.corrupt_tokens = texts_of(example_.corrupt);
  result.stream = measure(out, stream_, texts_of(example_.tokens));
  result.nodes = measure(out, nodes_, nodes);
  out.comm().on_root([&] { out.finish(result, {{patching_file, patching_table(result)}}); });
  return result;
}

}  // namespace mechgraph
