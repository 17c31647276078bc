#include "live/calls/live_calls.hpp"

#include "features/pipeline/origin.hpp"
#include "io/set_file.hpp"
#include "live/calls/renaming.hpp"
#include "live/lens/layer_predictions.hpp"
#include "live/model/probe.hpp"
#include "live/steering/steer.hpp"
#include "report/attribution/attribution_report.hpp"

namespace mechgraph {
namespace {

/// Appends an array to the answer's bytes, and its name, numpy's type and its length to `arrays`.
template <typename T>
void add_array(LiveAnswer& answer, const char* name, const char* type, const std::vector<T>& values) {
  answer.json["arrays"].push_back({name, type, values.size()});
  const std::span<const std::byte> bytes = std::as_bytes(std::span(values));
  const std::size_t before = answer.bytes.size();
  answer.bytes.resize(before + bytes.size());
  std::ranges::copy(bytes, std::as_writable_bytes(std::span(answer.bytes)).begin() + before);
}

SparseCodes all_codes(CodeSpool& spool) {
  SparseCodes codes;
  spool.replay([&](std::span<const Activation> code) { codes.push_back(code); });
  return codes;
}

/// One feature's value at each token.
std::vector<float> values_of_feature(CodeSpool& spool, FeatureId feature) {
  std::vector<float> values;
  spool.replay([&](std::span<const Activation> code) {
    const auto found = std::ranges::find(code, feature, &Activation::feature);
    values.push_back(found == code.end() ? 0 : found->value);
  });
  return values;
}

bool has_only_transcoders(LiveModel& model) {
  return std::ranges::all_of(
      model.runs(), [](const LiveRun& run) { return !run.name().empty() && run.reader().summary.inputs.output_hook; });
}

}  // namespace

Options CallSettings::options() {
  return join({{path_option("transcoders", transcoders,
                            "the runs of a transcoder for each MLP, to trace prompts; by default DIR, if it has them"),
                path_option("graphs", graphs, "the folder for traced graphs; by default attributions/ in those runs")},
               live.options()});
}

LiveCalls::LiveCalls(const Path& folder, CallSettings settings, DeviceFor device_for)
    : settings_(std::move(settings)), device_for_(std::move(device_for)), graphs_(settings_.graphs) {
  if (ResultFolder{folder}.summary_format() == attributions_format) {
    if (!graphs_.empty()) bad_input("{} is the folder of graphs already. Leave out --graphs", folder.string());
    graphs_ = folder;
    return;
  }
  if (has_only_transcoders(model_.emplace(folder, settings_.live, device_for_)) && settings_.transcoders.empty())
    settings_.transcoders = folder;
  if (settings_.transcoders.empty()) return;
  if (format_of_set(settings_.transcoders) != run_set_format)
    bad_input("--transcoders {} is no set of runs", settings_.transcoders.string());
  if (graphs_.empty()) graphs_ = settings_.transcoders / "attributions";
}

LiveAnswer LiveCalls::answer(std::string_view request, const std::string& member) {
  const auto failed = [](const char* kind, const std::string& cause) {
    return LiveAnswer{{{"error", cause}, {"kind", kind}}};
  };
  try {
    LiveRequest parsed(request);
    if (parsed.member.empty()) parsed.member = member;
    return dispatch(parsed);
  } catch (const Stopped&) {
    return failed("stopped", "the call was stopped");
  } catch (const InputError& error) {
    return failed("input", error.what());
  } catch (const std::exception& error) {
    return failed("failure", cause_of(error));
  }
}

LiveAnswer LiveCalls::dispatch(const LiveRequest& request) {
  static const std::map<std::string, LiveAnswer (LiveCalls::*)(const LiveRequest&)> calls{
      {"names", &LiveCalls::names},         {"probe", &LiveCalls::probe},    {"feature", &LiveCalls::feature},
      {"lens", &LiveCalls::lens},           {"steer", &LiveCalls::steer},    {"rename", &LiveCalls::rename},
      {"attribute", &LiveCalls::attribute}, {"regroup", &LiveCalls::regroup}};
  const auto found = calls.find(request.call);
  if (found == calls.end()) bad_input("there is no call {:?}", request.call);
  return (this->*found->second)(request);
}

LiveModel& LiveCalls::runs() {
  if (!model_) bad_input("{} holds graphs. For this call, open a run", graphs_.string());
  if (tracing_) tracing_->make_room();
  if (model_->follow_files()) ++revision_;
  return *model_;
}

LiveAnswer LiveCalls::names(const LiveRequest& request) {
  LiveModel& model = runs();
  LiveRun& run = model.runs()[model.place_of(request.member)];
  Json columns;
  for (Index feature = 0; feature < run.reader().summary.d_sae; ++feature) {
    const FeatureName named = run.catalog().name(feature);
    columns["family"].push_back(named.family.value_or(unassigned));
    columns["family_name"].push_back(named.family_name);
    columns["name"].push_back(named.name);
  }
  return {{{"revision", revision_}, {"columns", columns}, {"vocabulary", run.reader().graphs.vocabulary()}}};
}

LiveAnswer LiveCalls::probe(const LiveRequest& request) {
  bool by_motifs = false;
  PromptSource prompts = request.typed_prompts();
  request.assign_to({flag_option("motifs", by_motifs, ""), flag_option("chat", prompts.as_chat, "")});
  LiveModel& model = runs();
  const std::optional<Index> only =
      request.member.empty() ? std::nullopt : std::optional(model.place_of(request.member));
  LiveAnswer answer{{{"revision", revision_}}};
  for (ProbedRun& probed : by_motifs ? probe_by_motifs(model, prompts, only) : probe_runs(model, prompts, only)) {
    answer.json["members"].push_back({{"name", probed.run->name()}, {"features", probed.run->reader().summary.d_sae}});
    const SparseCodes codes = all_codes(probed.codes);
    add_array(answer, "rows", "i8", probed.texts->rows);
    add_array(answer, "text_offsets", "i8", probed.texts->tokens.offsets);
    add_array(answer, "ids", "i4", probed.texts->tokens.values);
    add_array(answer, "offsets", "i8", codes.offsets);
    add_array(answer, "features", "i4", column(codes.values, &Activation::feature));
    add_array(answer, "values", "f4", column(codes.values, &Activation::value));
  }
  return answer;
}

LiveAnswer LiveCalls::feature(const LiveRequest& request) {
  Index number = -1;
  request.assign_to({integer_option("feature", number, 0, max_features, "")});
  LiveModel& model = runs();
  const Index place = model.place_of(request.member);
  LiveRun& run = model.runs()[place];
  const FeatureId id = run.checked_feature(number);
  std::deque<ProbedRun> probed = probe_runs(model, request.typed_prompts(), place);
  Json json{{"values", values_of_feature(probed.front().codes, id)}, {"highest", run.highest()[id]}};
  const RunModel& weights = model.model_of(place);
  for (const TokenId token : probed.front().texts->tokens.values) json["tokens"].push_back(weights.text_of(token));
  if (run.reader().motifs)
    json["predicted"] = values_of_feature(probe_by_motifs(model, request.typed_prompts(), place).front().codes, id);
  return {json};
}

LiveAnswer LiveCalls::lens(const LiveRequest& request) {
  Index top = 3;
  PromptSource prompts = request.typed_prompts();
  request.assign_to({integer_option("top", top, 1, max_features, ""), flag_option("chat", prompts.as_chat, "")});
  return {predict_by_layer(runs(), prompts, top)};
}

LiveAnswer LiveCalls::steer(const LiveRequest& request) {
  SteerSettings settings;
  request.assign_to(settings.options());
  for (std::vector<std::string>* things : {&settings.features, &settings.families}) {
    for (std::string& thing : *things) {
      if (!request.member.empty() && thing.find(':') == std::string::npos) thing.insert(0, request.member + ":");
    }
  }
  return {SteeringJob(runs(), request.typed_prompts(), settings).run(Communicator::self())};
}

LiveAnswer LiveCalls::rename(const LiveRequest& request) {
  Renaming renaming;
  request.assign_to(join({renaming.options(), {text_option("name", renaming.name, "")}}));
  LiveModel& model = runs();
  renaming.apply(Communicator::self(), {model.runs()[model.place_of(request.member)].reader().folder.root});
  return {renaming};
}

AttributeSettings LiveCalls::graph_settings() const {
  if (graphs_.empty())
    bad_input(
        "tracing a prompt needs the runs of a transcoder for each MLP. Open those, or name them as --transcoders");
  AttributeSettings settings;
  if (std::filesystem::exists(ResultFolder{graphs_}.config())) {
    settings = AttributeSettings::of_folder(graphs_);
  } else {
    const RunReader first(settings_.transcoders / run_names(settings_.transcoders).front());
    settings.compute.precision = settings_.live.precision.value_or(with_origin(first.settings).compute.precision);
  }
  if (!settings_.transcoders.empty()) settings.transcoders.runs = {settings_.transcoders};
  if (!settings_.live.moved.model.empty()) settings.model = {settings_.live.moved.model};
  if (settings_.live.check) settings.transcoders.check = settings_.live.check;
  return settings;
}

std::vector<Path> LiveCalls::transcoder_runs() const {
  std::vector<Path> all;
  for (const Path& folder : graph_settings().transcoders.runs) {
    for (const std::string& name : run_names(folder)) all.push_back(member_folder(folder, name));
  }
  return all;
}

TracingModel& LiveCalls::tracing(const AttributeSettings& settings) {
  if (model_) model_->make_room();
  if (!tracing_ || tracing_precision_ != settings.compute.precision) {
    tracing_.emplace(Communicator::self(), settings, device_for_(settings.compute.precision), host_budget(1));
    tracing_precision_ = settings.compute.precision;
  }
  return *tracing_;
}

LiveAnswer LiveCalls::attribute(const LiveRequest& request) {
  AttributeSettings settings = graph_settings();
  // What a call leaves out has its default, and not the value of the call before.
  const AttributeSettings defaults;
  settings.logits = defaults.logits;
  settings.most_features = defaults.most_features;
  settings.thresholds = defaults.thresholds;
  settings.groups = defaults.groups;
  settings.checked_features = defaults.checked_features;
  settings.freeze = defaults.freeze;
  request.assign_to(settings.prompt_options());
  const std::vector<Json> typed = request.typed_prompts().typed;
  if (typed.size() != 1 || !typed.front().is_string()) bad_input("a graph is traced for one prompt, which is a text");
  Output out(Communicator::self(), {graphs_}, attributions_format);
  PromptGraphs graphs(out.comm(), tracing(settings), {graphs_, typed.front().get<std::string>()}, settings);
  graphs.run(out);
  write_graphs_report({graphs_}, out.files());
  return {{{"folder", std::filesystem::absolute(graphs_)}, {"slug", graphs.prompts().all.front().slug}}};
}

LiveAnswer LiveCalls::regroup(const LiveRequest& request) {
  AttributeSettings settings = graph_settings();
  GroupEdit edit;
  std::string slug;
  request.assign_to(join({edit.options(), {text_option("graph", slug, ""), settings.intervene_option()}}));
  Output out(Communicator::self(), {graphs_}, attributions_format);
  slug = mechgraph::regroup(out, tracing(settings), slug, edit, settings).slug;
  write_graphs_report({graphs_}, out.files());
  return {{{"folder", std::filesystem::absolute(graphs_)}, {"slug", slug}}};
}

}  // namespace mechgraph
