#include "live/model/live_model.hpp"

#include "base/strings.hpp"
#include "features/pipeline/origin.hpp"

namespace mechgraph {
namespace {

std::filesystem::file_time_type finishing_time(const Path& folder) {
  std::error_code absent;
  return std::filesystem::last_write_time(RunFolder{folder}.summary(), absent);
}

}  // namespace

Option LiveSettings::precision_option() {
  const std::vector<std::string> names{"run", "fp32", "int16", "bf16", "tf32"};
  Option option{"precision", "of the products: fp32, int16, bf16, tf32, or run for the run's own",
                [this, names](const std::string& value) {
                  const std::size_t choice = find_choice(value, names);
                  precision = choice == 0 ? std::nullopt : std::optional(precision_named(names[choice]));
                },
                [this] { return std::vector{precision ? precision_name(*precision) : "run"}; }};
  option.choices = names;
  return option;
}

Options LiveSettings::options() {
  return join({moved.options(),
               {flag_option("sae.check", check, "false goes on when the dictionary fails the health check")},
               replaced(compute.options(), {precision_option()})});
}

ComputeSettings LiveSettings::at(Precision chosen) const {
  ComputeSettings settings = compute;
  settings.precision = chosen;
  return settings;
}

LiveRun::LiveRun(std::string member, const Path& folder)
    : name_(std::move(member)), finished_at_(finishing_time(folder)), reader_(folder) {}

FeatureId LiveRun::checked_feature(Index feature) const {
  if (feature < 0 || feature >= reader_.summary.d_sae)
    bad_input("there is no feature {}: the dictionary's go from 0 to {}", feature, reader_.summary.d_sae - 1);
  return static_cast<FeatureId>(feature);
}

const std::vector<float>& LiveRun::highest() {
  if (highest_.empty())
    highest_ = reader_.profiles ? reader_.profiles->highest({0, reader_.summary.d_sae}) : reader_.graphs.peaks();
  return highest_;
}

bool LiveRun::is_outdated() const {
  return finishing_time(reader_.folder.root) != finished_at_;
}

LiveModel::LiveModel(Path folder, LiveSettings settings, DeviceFor device_for)
    : folder_(std::move(folder)), settings_(std::move(settings)), device_for_(std::move(device_for)) {
  open_runs();
}

void LiveModel::open_runs() {
  std::deque<LiveRun> opened;
  for (const std::string& name : run_names(folder_)) opened.emplace_back(name, member_folder(folder_, name));
  runs_.swap(opened);
}

Index LiveModel::place_of(std::string_view member) const {
  if (member.empty() && runs_.size() == 1) return 0;
  const auto found = std::ranges::find(runs_, member, &LiveRun::name);
  if (found != runs_.end()) return found - runs_.begin();
  if (runs_.front().name().empty()) bad_input("{} is one run, so it has no member {}", folder_.string(), member);
  if (member.empty())
    bad_input("{} is a set of runs. Name one of them too, as in {}:0", folder_.string(), runs_.front().name());
  std::vector<std::string> names(runs_.size());
  std::ranges::transform(runs_, names.begin(), &LiveRun::name);
  bad_input("the set {} has no member {}.{}", folder_.string(), member, suggestion(member, names));
}

std::string LiveModel::weights_identity() const {
  std::string all;
  for (const LiveRun& run : runs_) all += run.name() + run.reader().summary.activations_checksum;
  return all;
}

RunSettings LiveModel::settings_of(Index run) {
  const MovedSet& moved = moved_ ? *moved_ : moved_.emplace(settings_.moved);
  return with_origin(runs_[run].reader().settings, moved.of(runs_[run].reader()));
}

std::deque<RunModel>& LiveModel::models() {
  if (located_for_ == weights_identity()) return models_;
  located_for_.clear();
  models_.clear();
  std::map<std::string, std::pair<RunSettings, std::vector<RunModel::Member>>> alike;
  for (Index place = 0; place < std::ssize(runs_); ++place) {
    const RunReader& run = runs_[place].reader();
    RunSettings settings = settings_of(place);
    settings.compute.precision = settings_.precision.value_or(settings.compute.precision);
    PretrainedDictionary dictionary =
        locate_origin(settings, run.summary.inputs, run.summary.d_sae, HubSettings::from_environment());
    const HealthRule rule = RunVerdict(run).rule_for(dictionary, settings_.check);
    const Json rules{dictionary.model.resolved.name, dictionary.model.resolved.revision, dictionary.recipe.context_size,
                     dictionary.recipe.prepend_bos,  settings.compute.precision,         settings.corpus.special_tokens,
                     settings.corpus.mask_tokens};
    auto& [shared, members] = alike[rules.dump()];
    shared = settings;
    members.push_back({place, std::move(dictionary), rule});
  }
  for (auto& [rules, group] : alike) models_.emplace_back(std::move(group.second), group.first, device_for_);
  located_for_ = weights_identity();
  return models_;
}

RunModel& LiveModel::model_of(Index run) {
  RunModel* found = nullptr;
  for (RunModel& model : models()) {
    if (model.find(run) == nullptr) {
      model.unload();
    } else {
      found = &model;
    }
  }
  if (found == nullptr) fail("no model has run {}", run);
  return *found;
}

void LiveModel::make_room() {
  for (RunModel& model : models_) {
    if (model.is_crowding()) model.unload();
  }
}

bool LiveModel::follow_files() {
  if (std::ranges::none_of(runs_, &LiveRun::is_outdated)) return false;
  open_runs();
  return true;
}

}  // namespace mechgraph
