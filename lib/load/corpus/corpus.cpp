#include "load/corpus/corpus.hpp"

#include <fmt/ranges.h>
#include <fmt/std.h>

#include <cmath>

#include "base/progress.hpp"
#include "base/random.hpp"
#include "base/strings.hpp"
#include "io/hash.hpp"
#include "load/corpus/file_queue.hpp"
#include "load/corpus/pretokenized.hpp"
#include "load/corpus/skim.hpp"
#include "load/corpus/source_census.hpp"

namespace mechgraph {
namespace {

/// About 9,000 tokens: enough for full batches, and few enough to balance a small corpus over the ranks.
constexpr Index shard_bytes = 32'768;
constexpr Index documents_per_synthetic_shard = 128;
/// The bytes of a token in English text.
constexpr double usual_token_bytes = 4;

/// Collective.
std::vector<Path> paths_from_root(const Communicator& comm, const std::function<std::vector<Path>()>& work) {
  const std::string joined = comm.from_root([&] {
    std::string names;
    for (const Path& path : work()) names += path.string() + '\0';
    return names;
  });
  const std::vector<std::string_view> names = split(joined, '\0');
  return {names.begin(), names.end() - 1};
}

}  // namespace

Corpus::Corpus(const Communicator& comm, const CorpusSettings& settings, const CorpusModel& model)
    : tokenize_(model, settings), max_tokens_(settings.max_tokens), has_true_tokens_(model.has_own_tokenizer) {
  comm.agree([&] {
    settings.check();
    masked_ = settings.masked_ids(*model.tokenizer);
  });
  if (settings.sampled_tokens) {
    const Index tokens = std::min(*settings.sampled_tokens, max_tokens_.value_or(max_corpus_tokens));
    max_tokens_ = tokens;
    sampled_ = std::make_shared<SampledText>(
        tokens, std::min(SampledText::usual_document_tokens, model.max_positions - 1), settings.seed);
    fingerprint_ =
        comm.from_root([&] { return sha256(fmt::format("sampled from {} by {}", model.sha256, settings.seed)); });
    label_fields_ = {"file"};
  } else if (settings.synthetic.empty()) {
    read_files(comm, settings, model);
    comm.on_root([&] { report(settings); });
  } else {
    const SyntheticText& text = synthetic_.emplace(settings.synthetic, settings.seed);
    max_tokens_ = max_tokens_.value_or(text.default_tokens(*model.tokenizer));
    fingerprint_ = text.fingerprint();
    label_fields_ = {register_field};
  }
  if (!masked_.empty()) fingerprint_ = sha256(fmt::format("{} masks {}", fingerprint_, masked_));
}

void Corpus::read_files(const Communicator& comm, const CorpusSettings& settings, const CorpusModel& model) {
  std::unique_ptr<FileQueue> queue;
  pinned_paths_ = paths_from_root(comm, [&] {
    queue = std::make_unique<FileQueue>(settings.paths, model.hub);
    for (const Path& metadata : queue->pretokenizer_metadata()) require_same_tokenizer(metadata, model);
    counts_.add(queue->listed());
    return queue->pinned_paths();
  });
  // Counting tokens takes longer than bounding them by bytes, and is worth it to save a download.
  const bool counts_tokens = settings.is_on_hub() && max_tokens_ && has_true_tokens_;
  const Index wanted = max_tokens_.value_or(max_corpus_tokens);
  // The least of 64 bytes leaves room for ids that are mostly markers.
  const Index byte_budget = wanted * std::max<Index>(model.tokenizer->max_token_bytes(), 64);
  Index tokens = 0;
  Hasher hasher;
  SourceCensus census(settings.label_fields);
  Survey survey;
  survey.ahead_bytes = std::min(counts_tokens ? 4 * wanted : byte_budget, survey.ahead_bytes);
  survey.examine = [&](const CorpusDocument& document, DocumentRecord& record) {
    record.has_markers = tokenize_.has_markers(document);
    Ragged<TokenId> ids;
    if (counts_tokens && !document.is_empty()) tokenize_(document, ids);
    record.tokens = ids.total();
  };
  Skim skim(files_, tokenize_.options(), model.hub.large_files == LargeFiles::skimmed);
  const auto needs_more = [&] { return text_bytes_ < byte_budget && tokens < wanted; };
  survey.visit = [&](const DocumentRecord& record) {
    if (!skim.takes(record)) return false;
    counts_.add(record, files_);
    const Index number = census.add(record);
    if (record.kind == DocumentRecord::Kind::document) add_document(record, number, hasher);
    tokens += record.tokens;
    return needs_more();
  };
  for (bool goes_on = true; goes_on;) {
    const Index first = std::ssize(files_);
    std::ranges::move(paths_from_root(comm, [&] { return queue->take(counts_tokens); }), std::back_inserter(files_));
    goes_on = first < std::ssize(files_) && survey.run(comm, files_, first, tokenize_.options());
  }
  unread_bytes_ = comm.from_root([&] {
    double unread = skim.unread_text();
    // A third more than English needs, so that the estimate of the tokens reaches max_tokens.
    while (needs_more() && text_bytes_ + unread < 1.3 * usual_token_bytes * wanted) {
      const std::optional<std::pair<Path, Index>> file = queue->pass_over();
      if (!file) break;
      unread += skim.text_in(file->first, file->second);
    }
    return static_cast<Index>(unread);
  });
  if (bytes_in_last_shard_ > 0) shards_.end_row();
  fingerprint_ = hasher.finish();
  name_sources(comm, settings, census);
}

void Corpus::name_sources(const Communicator& comm, const CorpusSettings& settings, SourceCensus& census) {
  // A label that the start of the corpus lacks may still come.
  if (shards_.rows() > 0 && !is_skimmed()) comm.agree([&] { census.check(); });
  comm.on_root([&] { census.warn_of_letter_case(files_, tokenize_.options()); });
  file_names_ = short_file_names(files_);
  sources_fingerprint_ = census.fingerprint(file_names_);
  label_fields_ = {"file"};
  for (const std::string& field : settings.label_fields)
    label_fields_.push_back(field == "file" ? "field.file" : field);
}

void Corpus::add_document(const DocumentRecord& document, Index number, Hasher& hasher) {
  hasher.add({document.digest.data(), document.digest.size()});
  // With markers, the same content gives other tokens in each form.
  if (document.has_markers)
    hasher.add(document.form == CorpusDocument::Kind::text || document.form == CorpusDocument::Kind::stream ? "parted"
                                                                                                            : "whole");
  if (bytes_in_last_shard_ > 0 && shards_.values.back().file == document.extent.file) {
    shards_.values.back().positions.end = document.extent.positions.end;
  } else {
    shards_.values.push_back(document.extent);
    first_numbers_.push_back(number);
  }
  shard_hashes_.resize(shards_.rows() + 1);
  shard_hashes_.back() = mix_bits(shard_hashes_.back() + document.hash);
  const bool has_ids = document.form == CorpusDocument::Kind::row || document.form == CorpusDocument::Kind::stream;
  if (has_ids && !first_shard_of_ids_) first_shard_of_ids_ = shards_.rows();
  is_packed_ = is_packed_ || document.is_packed;
  has_fields_ = has_fields_ || document.is_from_field;
  // Counting text, not bytes of files, gives the same shards however the documents were saved.
  text_bytes_ += document.bytes;
  bytes_in_last_shard_ += document.bytes;
  if (bytes_in_last_shard_ < shard_bytes) return;
  shards_.end_row();
  bytes_in_last_shard_ = 0;
}

void Corpus::report(const CorpusSettings& settings) const {
  const std::string counted = counts_.describe();
  if (shards_.rows() == 0 && !is_skimmed()) {
    bad_input("the corpus is empty: there is no text in {}{}{}", fmt::join(settings.paths, ", "),
              counted.empty() ? "" : "; ", counted);
  }
  if (!has_fields_ && !is_skimmed() && settings.text_field != automatic_field && settings.text_field != "text") {
    bad_input(
        "corpus.text-field is {}, but the documents of {} have no fields. Leave it out; a table's name must end in "
        ".csv or .tsv",
        settings.text_field, settings.description());
  }
  if (!counted.empty()) warn("corpus: " + counted);
}

std::set<TokenId> Corpus::masked_tokens() const {
  std::set<TokenId> ids = masked_;
  if (const std::optional<TokenId> start = markers().start()) ids.insert(*start);
  return ids;
}

Index Corpus::estimated_tokens() const {
  // English has about four bytes to a token, and code under three.
  return std::min(synthetic_ || sampled_ ? max_corpus_tokens : (text_bytes_ + unread_bytes_) / 3,
                  max_tokens_.value_or(max_corpus_tokens));
}

Index Corpus::expected_tokens() const {
  if (synthetic_ || sampled_) return estimated_tokens();
  constexpr Index sampled_shards = 16;
  // A packed file is unpacked up to the last shard that is read.
  const Index stride = is_packed_ ? 1 : std::max<Index>(shard_count() / sampled_shards, 1);
  Index bytes = 0;
  Ragged<TokenId> sample;
  for (Index shard = 0; has_true_tokens_ && shard < shard_count() && bytes < sampled_shards * shard_bytes;
       shard += stride) {
    visit_shard(shard, [&](const CorpusDocument& document, Index /*number*/, const std::string& /*label*/) {
      bytes += std::ssize(content_of(document));
      tokenize_(document, sample);
    });
  }
  const double token_bytes = sample.total() > 0 ? static_cast<double>(bytes) / sample.total() : usual_token_bytes;
  return std::clamp<Index>(std::llround((text_bytes_ + unread_bytes_) / token_bytes), 1,
                           max_tokens_.value_or(max_corpus_tokens));
}

Index Corpus::shard_count() const {
  if (sampled_) return sampled_->shard_count();
  return synthetic_ ? ceil_div(max_tokens_.value_or(0), documents_per_synthetic_shard) : shards_.rows();
}

void Corpus::visit_shard(Index shard,
                         const std::function<void(const CorpusDocument&, Index, const std::string&)>& visit) const {
  if (synthetic_) {
    for (Index i = 0; i < documents_per_synthetic_shard; ++i) {
      const Index number = shard * documents_per_synthetic_shard + i;
      const SyntheticText::CorpusDocument document = synthetic_->document(number);
      visit({document.text}, number, document.register_name);
    }
    return;
  }
  std::size_t hash = 0;
  for (Index i = shards_.range(shard).begin; i < shards_.range(shard).end; ++i) {
    const Extent& extent = shards_.values[i];
    DocumentFile& file = last_file_.open(files_, extent, tokenize_.options());
    for (Index number = first_numbers_[i];
         const std::optional<CorpusDocument> document = file.next(extent.positions.end); ++number) {
      if (document->is_empty()) continue;
      hash = mix_bits(hash + quick_hash(*document));
      visit(*document, number, file_names_[extent.file]);
    }
  }
  if (hash != shard_hashes_[shard]) {
    bad_input("{} was changed while this job was reading it", files_[shards_[shard].front().file].string());
  }
}

Ragged<TokenId> Corpus::read_shard(Index shard) const {
  Ragged<TokenId> documents;
  if (sampled_) {
    if (sampled_->documents.rows() == 0) fail("a sampled corpus was read before the model had written it");
    for (Index i = sampled_->shard(shard).begin; i < sampled_->shard(shard).end; ++i)
      documents.push_back(sampled_->documents[i]);
    return documents;
  }
  visit_shard(shard, [&](const CorpusDocument& document, Index /*number*/, const std::string& /*label*/) {
    tokenize_(document, documents);
  });
  return documents;
}

std::vector<DocumentSource> Corpus::read_sources(Index shard) const {
  std::vector<DocumentSource> sources;
  if (sampled_) {
    for (Index i = sampled_->shard(shard).begin; i < sampled_->shard(shard).end; ++i)
      sources.push_back({sampled_->document_tokens, i, {"sample"}});
    return sources;
  }
  visit_shard(shard, [&](const CorpusDocument& document, Index number, const std::string& label) {
    Ragged<TokenId> pieces;
    tokenize_(document, pieces);
    std::vector<std::string> labels{label};
    labels.insert(labels.end(), document.labels.begin(), document.labels.end());
    labels.resize(label_fields_.size());
    if (pieces.total() > 0) sources.push_back({pieces.total(), number, std::move(labels)});
  });
  return sources;
}

Ragged<TokenId> Corpus::sample(Index tokens) const {
  tokens = std::min(tokens, max_tokens_.value_or(tokens));
  Ragged<TokenId> first;
  for (Index shard = 0; shard < shard_count() && first.total() < tokens; ++shard) {
    const Ragged<TokenId> documents = read_shard(shard);
    for (Index i = 0; i < documents.rows() && first.total() < tokens; ++i) {
      first.push_back(documents[i].first(std::min(documents.range(i).size(), tokens - first.total())));
    }
  }
  return first;
}

}  // namespace mechgraph
