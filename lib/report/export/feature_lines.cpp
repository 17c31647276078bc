#include "report/export/feature_lines.hpp"

#include <ranges>

#include "base/progress.hpp"
#include "io/gzip.hpp"

namespace mechgraph {
namespace {

Json exported_descriptions(std::span<const Description> descriptions) {
  Json list = Json::array();
  for (const Description& description : descriptions) {
    Json& item = list.emplace_back(description);
    item["may_name"] = description.may_name();
    item.erase("feature");
  }
  return list;
}

void add_effects(JsonText& json, const RunExport& source, const TokenEffects& effects) {
  json.list(std::views::iota(std::size_t{0}, effects.tokens.size()), [&](std::size_t i) {
    source.add_token(json.open("{").key("id").whole(effects.tokens[i]).key("text"), effects.tokens[i]);
    add_exactly(json.key("value"), effects.values[i]).close('}');
  });
}

void add_exported_context(JsonText& json, const RunExport& source, const ExportedFeature& feature,
                          const Passage& passage) {
  json.open("{").key("interval");
  passage.interval == interval_count ? json.raw("null") : json.whole(passage.interval);
  add_exactly(json.key("position").whole(passage.center.position).key("activation"), passage.center.value);
  const auto [center, values] = source.add_tokens(json, feature, passage);
  add_exactly(json.key("activations"), values).key("center").whole(center);
  if (passage.origin >= 0) json.key("source").text(source.origin_of(passage)).key("document").whole(passage.document);
  json.close('}');
}

std::string feature_line(const RunExport& source, const ExportedFeature& feature) {
  const RunReader& run = source.run();
  JsonText json;
  json.open("{").key("feature").whole(feature.name.feature);
  const Json names = feature.name;
  for (const auto& [key, value] : names.items()) {
    if (key != "feature") json.key(key).raw(format_json_line(value));
  }
  json.key("name_source").text(feature.own_name->source_name());
  add_exactly(json.key("name_score"), static_cast<float>(feature.own_name->score));
  json.key("motif").raw(format_json_line(feature.motif));
  json.key("descriptions").raw(format_json_line(exported_descriptions(run.descriptions.of(feature.name.feature))));
  add_exactly(json.key("fraction"), static_cast<float>(feature.fraction));
  add_exactly(json.key("highest"), run.profiles ? feature.profile.highest : NAN);
  json.key("fires_on").list(feature.profile.tokens, [&](const Share& token) {
    source.add_token(json.open("{").key("id").whole(token.item).key("text"), token.item);
    add_exactly(json.key("share"), token.share).close('}');
  });
  add_effects(json.key("logits").open("{").key("top"), source, feature.promoted);
  add_effects(json.key("bottom"), source, feature.suppressed);
  json.close('}').key("contexts");
  json.list(feature.passages != nullptr ? std::span(feature.passages->contexts) : std::span<const Passage>(),
            [&](const Passage& passage) { add_exported_context(json, source, feature, passage); });
  return json.key("dictionary").text(run.summary.dictionary_identity()).close('}').str() + "\n";
}

}  // namespace

void write_feature_lines(const Communicator& comm, const RunExport& source, const Target& target) {
  std::optional<AtomicFile> file;
  comm.on_root([&] { file.emplace(target); });
  const BlockPartition& batches = source.batches();
  Progress progress("export", "batches", batches.count);
  for (Index batch = 0; batch < batches.count; ++batch) {
    std::string text;
    comm.agree([&] {
      if (batches.owner(batch) != comm.rank()) return;
      text = std::move(source.texts_of(batch, {std::bind_front(feature_line, std::cref(source))}).front());
      if (target.path.extension() == ".gz") text = gzip(text);
    });
    comm.broadcast(text, batches.owner(batch));
    comm.on_root([&] { append_to_file(file.value().temporary(), text); });
    progress.advance(1);
  }
  comm.on_root([&] { file.value().commit(); });
}

}  // namespace mechgraph
