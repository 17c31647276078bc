#include "features/motifs/sample.hpp"

namespace mechgraph {
namespace {

/// By how many tokens back they stand: the classes of alike tokens that are tried, and the share of the rows without a
/// hit that are drawn by their word.
constexpr std::array<std::size_t, 2> classes_tried{32, 12};
constexpr std::array<double, 2> share_by_word{0.45, 0.2};
constexpr std::size_t recent_words_tried = 16;
/// To raise a rule, a word must have hits in this many stretches. To lower one, it must have this many rows.
constexpr Index least_stretches = 2;
constexpr Index least_rows = 12;

/// Visits about `rate` of the numbers below `count`, evenly spread.
template <typename Visit>
void for_each_drawn(Index count, double rate, const Visit& visit) {
  const double step = 1 / rate;
  for (Index drawn = 0; (drawn + 0.5) * step < count; ++drawn) visit(static_cast<Index>((drawn + 0.5) * step));
}

/// Keeps the `most` items of highest count.
void keep_heaviest(std::vector<WeightedToken>& items, std::size_t most) {
  const auto end = items.begin() + static_cast<Index>(std::min(most, items.size()));
  std::ranges::partial_sort(items, end, {}, [](const auto& each) { return std::pair(-each.count, each.token); });
  items.erase(end, items.end());
}

/// The share of tokens that have an item of that frequency within their reach, at the least: words come in bursts.
float recent_share(float frequency) {
  return std::min(0.75F * motif_reach * frequency, 0.5F);
}

}  // namespace

Sampler::Sampler(const MotifText& text)
    : text_(&text),
      lexicon_(&text.lexicon()),
      is_hit_(text.symbols().size()),
      sums_(lexicon_->size()),
      seen_at_(lexicon_->size(), -1),
      bits_(lexicon_->size() + 1) {
  rates_.fill(std::vector<float>(lexicon_->size() + 1));
}

const MotifSample& Sampler::draw(const PartHits& evidence) {
  hits_ = evidence.hits;
  draw_rows(evidence.stretches);
  sample_.candidates.clear();
  sample_.matching.offsets.resize(1);
  sample_.matching.values.clear();
  for (const ItemPlace place : {ItemPlace::at, ItemPlace::previous, ItemPlace::second}) add_candidates_at(place);
  add_recent_candidates();
  return sample_;
}

void Sampler::choose_anchors(int back) {
  for (const Hit& hit : hits_) {
    if (const TokenId token = text_->symbols()[hit.slot - back].token; token >= 0) sums_.add(token, hit.value);
  }
  const std::vector<WeightedToken> tokens = sums_.take();
  for (const auto [token, sum] : tokens) sums_.add(token, sum);
  std::vector<WeightedToken> anchors;
  for (const auto [token, own] : tokens) {
    double sum = 0;
    double heaviest = 0;
    double frequency = 0;
    for (const TokenId other : lexicon_->alike(token)) {
      sum += sums_[other];
      heaviest = std::max(heaviest, sums_[other]);
      frequency += text_->frequency(lexicon_->items_of(other)[0]);
    }
    // The class is shown by its anchor, which must therefore be among its heaviest tokens.
    if (sum > 1.2 * own && own >= 0.3 * heaviest) anchors.push_back({token, sum * sum / frequency});
  }
  sums_.take();
  keep_heaviest(anchors, classes_tried.at(back));
  anchors_.at(back) = column(anchors, &WeightedToken::token);
}

void Sampler::draw_by_word(Slot end, int back, double count) {
  std::vector<float>& rates = rates_.at(back);
  for (const WeightedToken& word : drawn_words_.at(back)) rates[word.token + 1] = 0;
  choose_anchors(back);
  double total = 0;
  for (const Hit& hit : hits_) {
    if (const ItemId word = word_at(hit.slot - back); word >= 0) sums_.add(word, hit.value);
    total += hit.value;
  }
  for (const TokenId anchor : anchors_.at(back)) {
    for (const TokenId token : lexicon_->alike(anchor)) sums_.add(lexicon_->word_of(token), 1e-9 * total);
  }
  drawn_words_.at(back) = sums_.take();
  for (const auto [word, sum] : drawn_words_.at(back)) {
    const std::span<const Slot> all = text_->occurrences(word);
    const Index within = std::ranges::lower_bound(all, end - back) - all.begin();
    const double wanted = std::ceil(count * sum / total) + 1;
    rates[word + 1] = static_cast<float>(std::min(wanted / std::max<Index>(within, 1), 1.0));
    for_each_drawn(within, rates[word + 1], [&](Index i) { slots_.push_back(all[i] + back); });
  }
}

void Sampler::draw_rows(std::span<const MotifText::Stretch> stretches) {
  slots_.clear();
  sample_.rows.clear();
  stretch_of_hit_.clear();
  auto stretch = stretches.begin();
  for (const Hit& hit : hits_) {
    slots_.push_back(hit.slot);
    sample_.rows.push_back({1, hit.value});
    is_hit_[hit.slot] = true;
    while (stretch->slots().end <= hit.slot) ++stretch;
    stretch_of_hit_.push_back(static_cast<std::int32_t>(stretch - stretches.begin()));
  }

  const auto end = static_cast<Slot>(stretches.back().slots().end);
  const double others = 700 + 1.7 * std::ssize(hits_);
  for (const int back : {0, 1}) draw_by_word(end, back, share_by_word.at(back) * others);
  const double rate = std::min((1 - share_by_word[0] - share_by_word[1]) * others / end, 1.0);
  for_each_drawn(end, rate, [&](Index slot) { slots_.push_back(static_cast<Slot>(slot)); });
  const auto is_useless = [&](Slot slot) { return is_hit_[slot] || (text_->symbols()[slot].kinds & counted_bit) == 0; };
  slots_.erase(std::remove_if(slots_.begin() + std::ssize(hits_), slots_.end(), is_useless), slots_.end());
  // A slot can come from each of the three draws, so it counts for one over the sum of their rates.
  for (const Slot slot : std::span(slots_).subspan(hits_.size())) {
    const double rates = rate + rates_[0][word_at(slot) + 1] + rates_[1][word_at(slot - 1) + 1];
    sample_.rows.push_back({static_cast<float>(1 / rates), 0});
  }
  for (const Hit& hit : hits_) is_hit_[hit.slot] = false;
}

void Sampler::see(ItemId item, std::int32_t row) {
  if (seen_at_[item] < 0) {
    seen_at_[item] = static_cast<std::int32_t>(seen_.size());
    seen_.push_back({item});
  }
  Seen& seen = seen_[seen_at_[item]];
  ++seen.rows;
  found_.push_back({seen_at_[item], row});
  if (row < std::ssize(hits_) && std::exchange(seen.last_stretch, stretch_of_hit_[row]) != stretch_of_hit_[row])
    ++seen.stretches;
}

void Sampler::add_candidates_at(ItemPlace place) {
  const int back = static_cast<int>(place);
  const std::span<const TokenId> anchors = back < 2 ? anchors_.at(back) : std::span<const TokenId>();
  for (std::size_t i = 0; i < anchors.size(); ++i) {
    for (const TokenId token : lexicon_->alike(anchors[i])) bits_[token + 1] |= std::uint64_t{1} << i;
  }
  for (std::int32_t row = 0; row < std::ssize(slots_); ++row) {
    const Symbol symbol = text_->symbols()[slots_[row] - back];
    for_each_item(*lexicon_, symbol, [&](ItemId item) { see(item, row); });
    for (std::uint64_t rest = bits_[symbol.token + 1]; rest != 0; rest &= rest - 1)
      see(lexicon_->id({ItemKind::like, anchors[std::countr_zero(rest)]}), row);
  }
  for (const TokenId anchor : anchors) {
    for (const TokenId token : lexicon_->alike(anchor)) bits_[token + 1] = 0;
  }
  add_seen(place);
}

void Sampler::add_recent_candidates() {
  double total = 0;
  for (const Hit& hit : hits_) {
    total += hit.value;
    for (auto slot = static_cast<Slot>(hit.slot - motif_reach); slot < hit.slot; ++slot) {
      const ItemId word = word_at(slot);
      if (word >= 0 && std::exchange(bits_[word + 1], hit.slot) != static_cast<std::uint64_t>(hit.slot))
        sums_.add(word, hit.value);
    }
  }
  std::vector<WeightedToken> words = sums_.take();
  for (auto& [word, sum] : words) {
    bits_[word + 1] = 0;
    const double share = recent_share(text_->frequency(word));
    sum = (sum - share * total) / std::sqrt(share + 0.01);
  }
  keep_heaviest(words, recent_words_tried);

  for (std::size_t i = 0; i < words.size(); ++i) bits_[words[i].token + 1] = std::uint64_t{1} << i;
  constexpr ItemKinds everywhere = bit_of(ItemKind::repeated) | bit_of(ItemKind::bracketed);
  for (std::int32_t row = 0; row < std::ssize(slots_); ++row) {
    ItemKinds kinds = 0;
    std::uint64_t found = 0;
    for (auto slot = static_cast<Slot>(slots_[row] - motif_reach); slot < slots_[row]; ++slot) {
      kinds |= text_->symbols()[slot].kinds;
      found |= bits_[word_at(slot) + 1];
    }
    for_each_item(*lexicon_, {-1, kinds & ~everywhere}, [&](ItemId item) { see(item, row); });
    for (; found != 0; found &= found - 1) see(words[std::countr_zero(found)].token, row);
  }
  for (const WeightedToken& word : words) bits_[word.token + 1] = 0;
  add_seen(ItemPlace::recent);
}

bool Sampler::is_worth_trying(const Seen& seen) const {
  const Item& item = lexicon_->item(seen.item);
  if (!item.has_token()) return true;
  // The word says the same more simply.
  const ItemId word = item.kind == ItemKind::token ? lexicon_->word_of(item.token) : seen.item;
  if (word != seen.item && seen_[seen_at_[word]].rows == seen.rows) return false;
  return seen.stretches == 0 ? seen.rows >= least_rows : seen.stretches >= least_stretches;
}

MotifSample::Candidate Sampler::as_candidate(const Seen& seen, ItemPlace place) const {
  const Item& item = lexicon_->item(seen.item);
  // Only the words at the token and before it are drawn for their own sake.
  float least = place == ItemPlace::second || item.kind == ItemKind::ending ? text_->frequency(seen.item) : 0;
  if (place == ItemPlace::recent) least = recent_share(text_->frequency(seen.item));
  float trust = seen.stretches == 0 ? 1 : seen.stretches / (seen.stretches + 1.5F);
  // Of two items that explain about as much, the plainer one wins.
  if (item.kind == ItemKind::like) trust *= 0.9F;
  if (place == ItemPlace::recent) trust *= 0.8F;
  return {{place, seen.item}, item.has_token() ? least : 0, trust};
}

void Sampler::add_seen(ItemPlace place) {
  for (Seen& seen : seen_) {
    if (!is_worth_trying(seen)) continue;
    sample_.candidates.push_back(as_candidate(seen, place));
    seen.next = sample_.matching.total();
    sample_.matching.offsets.push_back(seen.next + seen.rows);
  }
  sample_.matching.values.resize(sample_.matching.total());
  for (const auto [seen, row] : found_) {
    if (seen_[seen].next >= 0) sample_.matching.values[seen_[seen].next++] = row;
  }
  for (const Seen& seen : seen_) seen_at_[seen.item] = -1;
  seen_.clear();
  found_.clear();
}

}  // namespace mechgraph
