#pragma once

#include <span>

#include "profile/listing.h"
#include "profile/profile.h"
#include "report/files/sink.h"

namespace clrprobe {

// The profile gives the heading and the total. Unless `whole`, long stretches without samples are left out.
void write_listings_text(const Profile& profile, std::span<const Listing> listings, bool whole, Sink& out);
void write_listings_html(const Profile& profile, std::span<const Listing> listings, Sink& out);
void write_listings_json(const Profile& profile, std::span<const Listing> listings, Sink& out);

}  // namespace clrprobe
