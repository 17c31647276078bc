#include "features/probes/probing.hpp"

#include <cmath>
#include <ranges>

#include "base/progress.hpp"
#include "base/strings.hpp"
#include "features/inputs/pass_cost.hpp"
#include "features/probes/file_probes.hpp"
#include "features/results/run_reader.hpp"
#include "job/ranks/pieces.hpp"
#include "job/set_output.hpp"
#include "load/dictionaries/encoder.hpp"

namespace mechgraph {
namespace {

/// The labelled files as one model reads them, since it writes their chats.
struct ModelTasks {
  ModelTasks(const PretrainedDictionary& dictionary, const ProbeSettings& settings, Index seed)
      : tokenizer(tokenizer_of(dictionary.model)),
        labelled(
            settings,
            DocumentTokenizer(corpus_model(dictionary.model, tokenizer, dictionary.recipe.prepend_bos), {}).options(),
            seed) {}

  Index texts() const {
    Index count = 0;
    for (const LabelledFile& file : labelled.files) count += std::ssize(file.texts);
    return count;
  }

  Tokenizer tokenizer;
  LabelledFiles labelled;
};

/// Collective. Every rank's scores, by task and then as they were found.
std::vector<ProbeScore> gather_scores(const Communicator& comm, const std::vector<ProbeScore>& mine,
                                      const std::vector<ProbedTask>& tasks) {
  std::map<std::string, std::vector<ProbeScore>> by_task;
  for (const Json& score : all_gather_json(comm, mine)) by_task[score["task"]].push_back(score);
  std::vector<ProbeScore> all;
  for (const ProbedTask& task : tasks) std::ranges::move(by_task[task.name], std::back_inserter(all));
  return all;
}

/// By dictionary: the run among `places` that is of it, or empty.
std::vector<Path> runs_of(const std::vector<PretrainedDictionary>& dictionaries, const std::vector<Path>& places) {
  std::map<std::string, Path> by_hash;
  for (const Path& place : places) {
    for (const std::string& name : run_names(place))
      by_hash.emplace(RunReader(member_folder(place, name)).summary.dictionary_identity(), member_folder(place, name));
  }
  std::vector<Path> runs(dictionaries.size());
  std::ranges::transform(dictionaries, runs.begin(),
                         [&](const PretrainedDictionary& each) { return by_hash[each.sha256]; });
  if (!places.empty() && std::ranges::all_of(runs, &Path::empty))
    bad_input("--run {} is of another dictionary than those that are evaluated", places.front().string());
  return runs;
}

void note_cut_texts(Index cut, Index context_size) {
  if (cut == 0) return;
  note(fmt::format("probes: {} texts are longer than the dictionary's rows of {} tokens, and only their ends were read",
                   with_commas(cut), context_size));
}

std::vector<ProbedTask> tasks_of(const std::vector<LabelledFile>& files) {
  std::vector<ProbedTask> all;
  for (const LabelledFile& file : files) all.insert(all.end(), file.tasks.begin(), file.tasks.end());
  return all;
}

}  // namespace

ProbeJob::ProbeJob(const Communicator& comm, const std::vector<RunMember>& members, std::vector<std::string> names,
                   ProbeSettings settings)
    : comm_(comm), names_(std::move(names)), settings_(std::move(settings)), seed_(members.front().settings.seed) {
  std::ranges::sort(settings_.ks);
  for (const RunMember& member : members) {
    about_member(member.name, [&] {
      dictionaries_.push_back(comm.root_first([&] {
        return locate_dictionary(member.settings.dictionary, member.settings.model, HubSettings::for_rank(comm.rank()));
      }));
    });
    // A text ends at any position.
    dictionaries_.back().recipe.filter.positions = {};
    rules_.push_back(health_rule(member.settings.health_check));
  }
  comm.on_root([&] {
    runs_ = runs_of(dictionaries_, settings_.runs);
    const ModelTasks checked(dictionaries_.front(), settings_, seed_);
    for (const std::string& reason : checked.labelled.skipped) note("probes: passed over: " + reason);
  });
}

std::vector<PassMember> ProbeJob::needs_of(std::span<const Index> members, const Device& device) const {
  std::vector<PassMember> needs(members.size());
  std::ranges::transform(members, needs.begin(),
                         [&](Index member) { return pass_member(dictionaries_[member], device); });
  return needs;
}

Ragged<Index> ProbeJob::passes(const Device& device) const {
  std::map<std::tuple<std::string, std::string, Index, bool>, std::vector<Index>> alike;
  for (Index member = 0; member < std::ssize(dictionaries_); ++member) {
    const ModelSettings& model = dictionaries_[member].model.resolved;
    const InputRecipe& recipe = dictionaries_[member].recipe;
    alike[{model.name, model.revision, recipe.context_size, recipe.prepend_bos}].push_back(member);
  }
  Ragged<Index> all;
  for (const std::vector<Index>& group : std::views::values(alike)) {
    Ragged<Index> planned =
        plan_passes(dictionaries_[group.front()].model.architecture, needs_of(group, device), device);
    for (Index& place : planned.values) place = group[place];
    all.append(planned);
  }
  return all;
}

std::string ProbeJob::reading_of(Index member) const {
  const PretrainedDictionary& own = dictionaries_[member];
  const auto reads_alike = [&](const PretrainedDictionary& other) {
    const auto key = [](const PretrainedDictionary& each) {
      const InputRecipe& recipe = each.recipe;
      return std::tie(each.model.resolved.name, each.model.resolved.revision, recipe.hook, recipe.context_size,
                      recipe.prepend_bos, recipe.center, recipe.folding.norms, recipe.folding.value_biases,
                      recipe.filter);
    };
    return key(own) == key(other);
  };
  const auto first = std::ranges::find_if(dictionaries_, reads_alike);
  const bool is_first_at_hook =
      first == std::ranges::find(dictionaries_, own.recipe.hook, [](const auto& each) { return each.recipe.hook; });
  return own.recipe.hook.name() + (is_first_at_hook ? "" : ", as for " + names_[first - dictionaries_.begin()]);
}

void ProbeJob::add_cost(const Machine& machine, JobCost& cost) const {
  const Ragged<Index> planned = passes(machine.device);
  for (Index number = 0; number < planned.rows(); ++number) {
    const PretrainedDictionary& first = dictionaries_[planned[number].front()];
    const std::vector<PassMember> needs = needs_of(planned[number], machine.device);
    double tokens = 0;
    const ModelTasks tasks(first, settings_, seed_);
    for (const LabelledFile& file : tasks.labelled.files) {
      for (const CorpusDocument& text : file.texts)
        tokens += std::min<double>(1 + text.text.size() / 4.0 + text.ids.size(), first.recipe.context_size);
    }
    const PlannedPass pass{&first.model.architecture,
                           column(needs, &PassMember::recipe),
                           {},
                           plan_pass(first.model.architecture, needs, machine.device)};
    Work work = pass.work("probes", tokens, machine, cost);
    for (const Index member : planned[number]) work.flop += tasks.texts() * encoder_flop(dictionaries_[member].config);
    cost.add(machine, work);
  }
  cost.add_note(
      "In the labelled files, a token is taken to be four bytes of text. Fitting takes a few seconds a task more.");
}

void ProbeJob::run(const Device& device, Evaluation& evaluation) const {
  const Ragged<Index> planned = comm_.agreed([&] { return passes(device); });
  std::vector<ProbeScore> scores;
  // By member, the texts and their active features.
  std::vector<Index> texts(dictionaries_.size());
  std::vector<Index> active(dictionaries_.size());
  std::set<std::string> earlier_readings;
  for (Index number = 0; number < planned.rows(); ++number) {
    const std::span<const Index> members = planned[number];
    const PretrainedDictionary& first = dictionaries_[members.front()];
    const ModelTasks tasks = comm_.agreed([&] { return ModelTasks(first, settings_, seed_); });
    std::vector<DictionaryUse> uses;
    // Each reading's first member, by its place in the pass.
    std::map<std::string, Index> readers;
    std::map<Index, Index> widths;
    for (const Index member : members) {
      widths[readers.try_emplace(reading_of(member), std::ssize(uses)).first->second] =
          dictionaries_[member].config.d_in;
      uses.push_back({&dictionaries_[member], rules_[member]});
    }
    std::map<std::string, Index> new_readers = readers;
    std::erase_if(new_readers, [&](const auto& reader) { return !earlier_readings.insert(reader.first).second; });
    const PassPlan plan =
        comm_.agreed([&] { return plan_pass(first.model.architecture, needs_of(members, device), device); });
    note_turns("probes", first.model.architecture, first.recipe.context_size, plan);
    LoadedDictionaries loaded = comm_.agreed([&] { return LoadedDictionaries(uses, plan); });
    for (Index place = 0; place < std::ssize(members); ++place)
      about_member(names_.size() > 1 ? names_[members[place]] : "", [&] { comm_.agree([&] { loaded.check(place); }); });

    Index cut = 0;
    comm_.agree([&] {
      Progress progress("probes", "texts", tasks.texts());
      Index done = 0;
      for (std::size_t i = comm_.rank(); i < tasks.labelled.files.size(); i += comm_.size()) {
        const LabelledFile& file = tasks.labelled.files[i];
        const FileProbes probes(file, tasks.tokenizer, first.recipe);
        const Index step = std::ssize(file.texts) * comm_.size();
        const std::map<Index, Tensor> inputs = probes.last_inputs(loaded, widths, [&](double share) {
          progress.update(std::min<Index>(done + std::llround(share * step), tasks.texts()), file.tasks.front().name);
        });
        if (number == 0) probes.add_words(tasks.tokenizer, scores);
        for (const auto& [reading, place] : new_readers) probes.add_activations(inputs.at(place), reading, scores);
        for (Index place = 0; place < std::ssize(members); ++place) {
          const Tensor& own = inputs.at(readers.at(reading_of(members[place])));
          const SparseCodes codes = loaded.at(place)->codes_of(to_device(own, device));
          texts[members[place]] += codes.rows();
          active[members[place]] += codes.total();
          probes.add_features(codes, names_[members[place]], settings_.ks, seed_, scores);
        }
        done += step;
        cut += probes.cut_texts();
      }
    });
    note_cut_texts(comm_.sum(cut), first.recipe.context_size);
    evaluation.skipped = tasks.labelled.skipped;
    evaluation.tasks = tasks_of(tasks.labelled.files);
  }
  comm_.sum_in_place(texts);
  comm_.sum_in_place(active);
  for (std::size_t member = 0; member < dictionaries_.size(); ++member) {
    evaluation.members[member].dictionary = dictionaries_[member].description();
    evaluation.members[member].probed_l0 = static_cast<double>(active[member]) / texts[member];
  }
  evaluation.ks = settings_.ks;
  evaluation.probes = gather_scores(comm_, scores, evaluation.tasks);
  comm_.on_root([&] { name_features(evaluation); });
}

void ProbeJob::name_features(Evaluation& evaluation) const {
  for (std::size_t member = 0; member < runs_.size(); ++member) {
    if (runs_[member].empty()) continue;
    const RunReader run(runs_[member]);
    for (ProbeScore& score : evaluation.probes) {
      if (score.probe != feature_probe || score.source != names_[member]) continue;
      for (const FeatureId feature : score.features) score.names.push_back(run.name_of(feature).text);
    }
  }
}

}  // namespace mechgraph
