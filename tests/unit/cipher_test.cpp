#include "base/bytes.h"
#include "crypto/aes_gcm.h"
#include "harness/suites.h"

namespace forebay::test {

class CipherTest : public QObject
{
    Q_OBJECT

    struct Vector
    {
        QByteArray key, nonce, plain, associated, ciphertext, tag;
    };

    static void check(const Vector& hex)
    {
        const QByteArray key = QByteArray::fromHex(hex.key);
        const QByteArray nonce = QByteArray::fromHex(hex.nonce);
        const QByteArray plain = QByteArray::fromHex(hex.plain);
        const QByteArray associated = QByteArray::fromHex(hex.associated);
        const AesGcm gcm{view(key), view(nonce)};

        // In place and with the associated data in two parts, as the sealer does it.
        QByteArray sealed = plain + QByteArray(AesGcm::tagBytes, '\0');
        QVERIFY(gcm.encrypt(view(sealed).substr(0, size_t(plain.size())),
                            {view(associated.left(3)), view(associated.mid(3))}, sealed.data()));
        QCOMPARE(sealed.toHex(), hex.ciphertext + hex.tag);

        QByteArray opened(plain.size(), '\0');
        QVERIFY(gcm.decrypt(view(sealed), {view(associated)}, opened.data()));
        QCOMPARE(opened, plain);
        QVERIFY(!gcm.decrypt(view(sealed), {view(associated), "x"}, opened.data()));
        for (qsizetype at = 0; at < sealed.size(); ++at) {
            QByteArray altered = sealed;
            altered[at] = char(altered[at] ^ 1);
            QVERIFY(!gcm.decrypt(view(altered), {view(associated)}, opened.data()));
        }
    }

private Q_SLOTS:
    // From gcmEncryptExtIV256.rsp of NIST's Cryptographic Algorithm Validation Program: the first case in four of its
    // groups.
    void nistsVectorsHold()
    {
        check({"b52c505a37d78eda5dd34f20c22540ea1b58963cf8e5bf8ffa85f9f2492505b4", "516c33929df5a3284ff463d7", "", "",
               "", "bdc1ac884d332457a1d2664f168c76f0"});
        check({"31bdadd96698c204aa9ce1448ea94ae1fb4a9a0b3c9d773b51bb1822666b8f22", "0d18e06c7c725ac9e362e1ce",
               "2db5168e932556f8089a0622981d017d", "", "fa4362189661d163fcd6a56d8bf0405a",
               "d636ac1bbedd5cc3ee727dc2ab4a9489"});
        check({"92e11dcdaa866f5ce790fd24501f92509aacf4cb8b1339d50c9c1240935dd08b", "ac93a1a6145299bde902f21a",
               "2d71bcfa914e4ac045b2aa60955fad24", "1e0889016f67601c8ebea4943bc23ad6",
               "8995ae2e6df3dbf96fac7b7137bae67f", "eca5aa77d51d4a0a14d9c51e1da474ab"});
        check({"24501ad384e473963d476edcfe08205237acfd49b5b8f33857f8114e863fec7f", "9ff18563b978ec281b3f2794",
               "27f348f9cdc0c5bd5e66b1ccb63ad920ff2219d14e8d631b3872265cf117ee86757accb158bd9abb3868fdc0d0b074b5f01b2c",
               "adb5ec720ccf9898500028bf34afccbcaca126ef",
               "eb7cb754c824e8d96f7c6d9b76c7d26fb874ffbf1d65c6f64a698d839b0b06145dae82057ad55994cf59ad7f67c0fa5e85fab8",
               "bc95c532fecc594c36d1550286a7a3f0"});
    }
};

const bool cipherTest = registered<CipherTest>();

} // namespace forebay::test

#include "cipher_test.moc"
