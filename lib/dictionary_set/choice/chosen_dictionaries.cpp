#include "dictionary_set/choice/chosen_dictionaries.hpp"

#include "base/progress.hpp"
#include "features/pipeline/loaded_dictionaries.hpp"
#include "features/pipeline/origin.hpp"
#include "io/set_file.hpp"
#include "load/dictionaries/dictionary_set.hpp"
#include "load/dictionaries/encoder.hpp"

namespace mechgraph {
namespace {

/// What a finished run says of its dictionary.
struct RunOrigin {
  explicit RunOrigin(const RunReader& run)
      : folder(std::filesystem::absolute(run.folder.root).lexically_normal()),
        settings(with_origin(run.settings)),
        sha256(run.summary.inputs.dictionary.sha256),
        d_sae(run.summary.d_sae),
        verdict(run) {}

  Path folder;
  RunSettings settings;
  /// The dictionary's hash. Empty if the activations came from elsewhere.
  std::string sha256;
  Index d_sae;
  RunVerdict verdict;
};

std::vector<RunOrigin> origins_of(const std::vector<Path>& folders) {
  std::vector<RunOrigin> runs;
  for (const Path& folder : folders) {
    const std::vector<SetMember> members = read_set(folder, run_set_format);
    if (members.empty()) runs.emplace_back(RunReader(folder));
    for (const SetMember& member : members) runs.emplace_back(RunReader(folder / member.name));
  }
  return runs;
}

struct Request {
  /// The dictionary's name within its set, if it is in one.
  std::string name;
  DictionarySettings settings;
  /// The run that the request was taken from. Null if the user named the dictionary.
  const RunOrigin* origin = nullptr;
};

std::vector<Request> requests_of(const DictionaryChoice& choice, const std::vector<RunOrigin>& runs,
                                 const HubSettings& hub) {
  if (choice.is_empty())
    bad_input(
        "no dictionaries are given. Name them with --sae.name, or their runs with --run; `mechgraph train` makes them");
  std::vector<Request> requests;
  if (choice.names.empty()) {
    const std::vector<std::string> names = member_names(column(runs, &RunOrigin::folder));
    for (const RunOrigin& run : runs) {
      if (run.settings.dictionary.name.empty())
        bad_input(
            "the activations of {} were made elsewhere, so their dictionary is not known. Name it with --sae.name",
            run.folder.string());
      requests.push_back({names[requests.size()], run.settings.dictionary, &run});
    }
    return requests;
  }
  for (const ChosenDictionary& chosen :
       find_dictionaries(choice.names, choice.subfolders, choice.common.revision, hub)) {
    DictionarySettings& settings = requests.emplace_back(chosen.member, choice.common).settings;
    settings.name = chosen.name;
    settings.subfolder = chosen.subfolder;
  }
  return requests;
}

std::string model_of(const Request& request, const HubSettings& hub) {
  if (request.origin != nullptr) return request.origin->settings.model.name;
  return locate_dictionary_files(request.settings, hub).claim_of_model().model;
}

/// Whether `name` stands for the model: by its name, or by its files if they are on this machine.
bool is_the_model(const std::string& name, const PretrainedModel& model, HubSettings hub) {
  if (name.empty() || transformer_lens_name(name) == transformer_lens_name(model.resolved.name)) return true;
  hub.offline = true;
  const bool is_skimmed = hub.large_files == LargeFiles::skimmed;
  if (is_skimmed) hub.large_files = LargeFiles::compared;
  try {
    return locate_model({name}, hub).sha256 == (is_skimmed ? locate_model(model.resolved, hub) : model).sha256;
  } catch (const InputError&) {
    return false;
  }
}

void require_model(const std::vector<Request>& requests, const PretrainedModel& model, const HubSettings& hub) {
  std::set<std::string> checked;
  for (const Request& request : requests) {
    const std::string own = model_of(request, hub);
    if (!checked.insert(own).second || is_the_model(own, model, hub)) continue;
    bad_input("{} is a dictionary of the model {}, but the model here is {}. To use it all the same, add --any-model",
              (Path(request.settings.name) / request.settings.subfolder / "").parent_path().string(), own,
              model.resolved.name);
  }
}

/// Gives each member its run, and its rule for the health check. Refuses runs that are all of other dictionaries.
void match_runs(std::vector<ChosenDictionaries::Member>& members, const std::vector<RunOrigin>& runs,
                std::optional<bool> check) {
  for (ChosenDictionaries::Member& member : members) {
    const auto found = std::ranges::find_if(runs, [&](const RunOrigin& run) {
      if (!member.run.empty() && member.run != run.folder) return false;
      if (run.sha256.empty()) return members.size() == 1 && run.d_sae == member.dictionary.config.d_sae;
      return run.sha256 == member.dictionary.sha256;
    });
    if (found == runs.end() && !member.run.empty())
      bad_input("the dictionary {} has changed since its run {} was made", member.dictionary.resolved.name,
                member.run.string());
    if (found != runs.end()) member.run = found->folder;
    member.rule = found == runs.end() ? health_rule(check) : found->verdict.rule_for(member.dictionary, check);
  }
  const Index unnamed = std::ranges::count(members, Path(), &ChosenDictionaries::Member::run);
  if (runs.empty() || unnamed == 0) return;
  if (unnamed == std::ssize(members))
    bad_input(
        "--run has no run of these dictionaries, so it cannot name their features. `mechgraph run` with the same "
        "--sae.name makes them");
  warn(fmt::format("--run has no run of {} of the {} dictionaries, whose features stay unnamed", unnamed,
                   members.size()));
}

void require_distinct_hooks(const std::vector<ChosenDictionaries::Member>& members) {
  const auto twin = std::ranges::adjacent_find(members, {}, &ChosenDictionaries::Member::hook);
  if (twin == members.end()) return;
  bad_input(
      "the dictionaries {} and {} are both of {}, so they would count the same thing twice. Choose one with --sae.name",
      twin->name, std::next(twin)->name, twin->hook().name());
}

PretrainedModel locate_their_model(const Request& first, const ModelSettings& model, const HubSettings& hub) {
  if (!model.name.empty()) return locate_model(model, hub);
  if (first.origin != nullptr) return locate_model(first.origin->settings.model, hub);
  return locate_model({locate_dictionary_files(first.settings, hub).model_name(), model.revision}, hub);
}

}  // namespace

PretrainedModel model_of_choice(const DictionaryChoice& choice, const ModelSettings& model, const HubSettings& hub) {
  const std::vector<RunOrigin> runs = origins_of(choice.runs);
  return locate_their_model(requests_of(choice, runs, hub).front(), model, hub);
}

ChosenDictionaries::ChosenDictionaries(const Communicator& comm, const DictionaryChoice& choice,
                                       const ModelSettings& model, bool any_model,
                                       const std::function<bool(const PretrainedDictionary&)>& is_wanted) {
  const HubSettings hub = HubSettings::for_rank(comm.rank());
  const std::vector<RunOrigin> runs = comm.agreed([&] { return origins_of(choice.runs); });
  const std::vector<Request> requests = comm.root_first([&] { return requests_of(choice, runs, hub); });
  model_ = comm.root_first([&] { return locate_their_model(requests.front(), model, hub); });
  comm.broadcast(model_.sha256);
  if (!any_model) comm.on_root([&] { require_model(requests, model_, hub); });

  for (const Request& request : requests) {
    PretrainedDictionary found =
        comm.root_first([&] { return locate_dictionary(request.settings, model_.resolved, hub); });
    comm.broadcast(found.sha256);
    comm.broadcast(found.model.sha256);
    // Messages must not trace the model to an option that was not given.
    if (model.name.empty()) found.claims.front().model.clear();
    if (!comm.agreed([&] { return is_wanted(found); })) continue;
    if (found.recipe.filter.masks_special) {
      found.recipe.filter.masked_ids.merge(comm.root_first([&] {
        const Tokenizer tokenizer(model_.tokenizer, model_.architecture.vocabulary);
        return corpus_model(model_, tokenizer, found.recipe.prepend_bos).named_special_ids();
      }));
    }
    const std::string name = request.name.empty()
                                 ? member_names({Path(found.resolved.name) / found.resolved.subfolder}).front()
                                 : request.name;
    members_.push_back({name, std::move(found), request.origin == nullptr ? Path() : request.origin->folder});
  }
  std::ranges::stable_sort(members_, {}, &Member::hook);
  comm.agree([&] {
    require_distinct_hooks(members_);
    match_runs(members_, runs, choice.check);
  });
}

std::vector<DictionaryConfig> ChosenDictionaries::configs() const {
  std::vector<DictionaryConfig> all(members_.size());
  std::ranges::transform(members_, all.begin(), [](const Member& member) { return member.dictionary.config; });
  return all;
}

std::string ChosenDictionaries::fingerprint() const {
  std::string all = model_.sha256;
  for (const Member& member : members_) {
    DictionarySettings resolved = member.dictionary.resolved;
    all = fingerprint_of(all.append(member.dictionary.sha256), resolved.input_options());
  }
  return all;
}

std::vector<UsedDictionary> ChosenDictionaries::used() const {
  std::vector<UsedDictionary> all(members_.size());
  std::ranges::transform(members_, all.begin(), [](const Member& member) {
    return UsedDictionary{member.name, member.hook().name(), member.dictionary.sha256, member.dictionary.config.d_sae,
                          member.run.empty() ? std::nullopt : std::optional(member.run.string())};
  });
  return all;
}

std::vector<Path> ChosenDictionaries::input_files() const {
  std::vector<Path> files;
  for (const Member& member : members_) {
    if (!member.run.empty()) files.push_back(RunFolder{member.run}.graphs());
  }
  return files;
}

void ChosenDictionaries::note_other_start(bool prompts_have_bos) const {
  const auto differs = [&](const Member& member) { return member.dictionary.recipe.prepend_bos != prompts_have_bos; };
  if (std::ranges::none_of(members_, differs)) return;
  note(
      fmt::format("dictionaries: their rows start {} BOS and the prompts {}, so they may explain less. "
                  "--task.prepend-bos changes the prompts",
                  prompts_have_bos ? "without" : "with", prompts_have_bos ? "with it" : "without"));
}

Index ChosenDictionaries::bytes_on(const Device& device) const {
  Index bytes = 0;
  for (const Member& member : members_) bytes += pass_member(member.dictionary, device).held_bytes;
  return bytes;
}

std::vector<PlacedDictionary> ChosenDictionaries::load(const Checkpoint& checkpoint, const Device& device) const {
  std::vector<DictionaryUse> uses(members_.size());
  std::ranges::transform(members_, uses.begin(),
                         [](const Member& member) { return DictionaryUse{&member.dictionary, member.rule}; });
  PassDictionaries loaded = LoadedDictionaries(uses, {device}).release();
  std::vector<PlacedDictionary> placed;
  placed.reserve(members_.size());
  for (std::size_t i = 0; i < members_.size(); ++i)
    placed.emplace_back(checkpoint, members_[i].dictionary.recipe, *loaded.at(static_cast<Index>(i)), device);
  return placed;
}

FeatureNames ChosenDictionaries::read_names() const {
  FeatureNames names;
  for (const Member& member : members_) names.add(member.name, member.run, member.dictionary.config.d_sae);
  return names;
}

}  // namespace mechgraph
